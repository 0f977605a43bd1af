use std::cmp::Ordering::{Equal, Greater, Less};

use super::*;

fn context(budget: u64) -> Option<Context> {
    let loaded = Context::new(budget).inspect_err(|error| eprintln!("skipped: {error}"));
    assert!(loaded.is_ok() || std::env::var_os("CI").is_none());
    loaded.ok()
}

type Sweeps = (Vec<Vec<std::cmp::Ordering>>, Vec<Vec<i64>>, Ast);

/// The directions of the flow in `for t, for i: u[i] = u[i - 1] + u[i + 1]`, a schedule for it, and its loops.
fn sweeps(context: &Context) -> Result<Sweeps, GaveUp> {
    let domain = context.set("[n] -> { S[t, i] : 0 <= t < n and 0 < i < n }");
    let map = |text| context.map(text).starting_in(&domain);
    let (reads, writes) = (map("{ S[t, i] -> U[i - 1]; S[t, i] -> U[i + 1] }"), map("{ S[t, i] -> U[i] }"));
    let flow = reads.sources(&writes, &writes, &map("{ S[t, i] -> [t, i] }"));
    let any = context.parameters("[n] -> { : }");
    let schedule = domain.schedule(&flow, &any)?.ok_or(GaveUp)?;
    let rows = schedule.parts()?[0].1.as_functions()?.ok_or(GaveUp)?;
    let rows = rows.into_iter().map(|row| row.coefficients).collect();
    Ok((flow.distances().signs()?, rows, schedule.starting_in(&domain).loops(&any)?))
}

#[test]
fn sweeps_are_skewed() {
    let Some(context) = context(1_000_000) else { return };
    let (signs, rows, loops) = sweeps(&context).unwrap();
    assert_eq!(signs, [[Equal, Greater], [Greater, Less]]);
    assert_eq!(rows, [[1, 0], [1, 1]]);
    assert!(matches!(loops, Ast::For { first: Expr::Number(0), step: 1, .. }));
}

#[test]
fn any_budget_gives_the_answer_or_none() {
    let Some(ample) = context(1_000_000) else { return };
    let expected = sweeps(&ample).unwrap();
    let answers: Vec<_> = (1..400).map(|step| sweeps(&context(step * 37).unwrap())).collect();
    assert!(answers.contains(&Err(GaveUp)));
    assert!(answers.iter().flatten().all(|answer| *answer == expected));
}
