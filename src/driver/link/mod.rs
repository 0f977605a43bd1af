//! Links a program or a shared library, compiling all the ASIF in it as one module.
//!
//! `trial` asks the host's linker what it would take, `gather` collects the ASIF of that, and `outside` says
//! which of its symbols the rest can reach. The real link then gets one object in place of the many.

mod distributable;
mod gather;
mod line;
mod outside;
mod trial;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Result, bail, ensure};
use asterix_ir::{Linkage, Module, Name};
use asterix_transform::TunedTiles;
use rayon::prelude::*;

use self::gather::Gathered;
pub use self::line::Word;
use self::outside::Outside;
use super::{Compiled, Optimization, Scratch, Unit, host, verifies_every_pass, verify};
use crate::{output, tune};

/// The crates of these names, as `build.rs` compiled them.
const RECORDER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/asterix_recorder.o"));
const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/asterix_runtime.o"));
const RUNTIME_FOR_RANKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/asterix_distributed.o"));

#[derive(Clone)]
pub enum Input {
    Unit(Unit),
    Word(Word),
}

pub struct Linked {
    /// What went parallel, in a line or two.
    pub summary: String,
    /// The sources, headers, objects and libraries that went into it.
    pub files: Vec<PathBuf>,
    pub tilings: Vec<TunedTiles>,
}

impl From<Compiled> for Input {
    fn from(compiled: Compiled) -> Input {
        match compiled {
            Compiled::Unit(unit) => Input::Unit(unit),
            Compiled::Object { path, .. } => Input::Word(Word::File(path)),
        }
    }
}

impl Input {
    fn word(&self) -> Option<&Word> {
        match self {
            Input::Word(word) => Some(word),
            Input::Unit(_) => None,
        }
    }

    fn unit(&self) -> Option<&Unit> {
        match self {
            Input::Unit(unit) => Some(unit),
            Input::Word(_) => None,
        }
    }

    fn is_self_contained(&self) -> bool {
        self.word().is_none_or(Word::is_neutral)
    }
}

pub fn link(inputs: Vec<Input>, flags: &Optimization, scratch: &Scratch, product: &Path) -> Result<Linked> {
    let original = inputs.iter().any(|input| !input.is_self_contained()).then(|| inputs.clone());
    let gathered = gather::gather(inputs, scratch)?;
    let mut files = gathered.files.clone();
    let units = gathered.inputs.iter().filter_map(Input::unit);
    files.extend(units.flat_map(|unit| unit.module.files.values()).map(|file| PathBuf::from(&**file)));
    files.extend(flags.files());

    let has_asif = gathered.inputs.iter().any(|input| input.unit().is_some());
    let (words, summary, tilings) = match (original, obstacle(&gathered)) {
        (Some(_), obstacle)
            if (flags.instrument.is_some() || flags.distributed) && (!has_asif || obstacle.is_some()) =>
        {
            bail!(
                "cannot {} the program, because of {}",
                if flags.distributed { "distribute" } else { "instrument" },
                obstacle.unwrap_or("a lack of files that Asterix has compiled itself".into())
            )
        }
        (Some(original), _) if !has_asif => {
            (compile_apart(original, scratch)?, "no file has ASIF".to_owned(), Vec::new())
        }
        (Some(original), Some(obstacle)) => {
            let summary = format!("the files are linked one by one, and stay serial, because of {obstacle}");
            output::note(format_args!("warning: {summary}"));
            (compile_apart(original, scratch)?, summary, Vec::new())
        }
        _ => compile_together(gathered, flags, scratch)?,
    };
    run_linker(&words, product)?;
    Ok(Linked { summary, files, tilings })
}

pub fn run_linker(words: &[Word], product: &Path) -> Result<()> {
    let result = host::run(&mut line::command(words, product)?)?;
    ensure_linked(&result)?;
    output::relay(&result)
}

/// The module that [`link`] would optimize. The inputs may be only a part of a program.
pub fn module(inputs: Vec<Input>, is_complete: bool) -> Result<Module> {
    let gathered = gather::gather_part(inputs, &Scratch::new()?)?;
    let units: Vec<Unit> = gathered.inputs.into_iter().filter_map(into_unit).collect();
    ensure!(!units.is_empty(), "there is nothing to read: no file is C or ASIF, or an object of asterix-cc");
    let has_main = |module: &Module| module.find("main").is_some_and(|main| module.is_defined(main));
    let is_program = is_complete && units.iter().any(|unit| has_main(&unit.module));
    Ok(join(units, &if is_program { gathered.outside } else { Outside::opaque() })?.module)
}

fn into_unit(input: Input) -> Option<Unit> {
    match input {
        Input::Unit(unit) => Some(unit),
        Input::Word(_) => None,
    }
}

/// What keeps the units from being one object.
fn obstacle(gathered: &Gathered) -> Option<String> {
    if let Some(word) = gathered.inputs.iter().find_map(|input| input.word()?.obstacle()) {
        return Some(format!("`{}`", word.display()));
    }
    // Of two weak definitions the first wins, and merging changes which is first.
    let mut modules = gathered.inputs.iter().filter_map(Input::unit).map(|unit| &unit.module);
    modules.find_map(|module| {
        let mut weak = module
            .symbols
            .iter()
            .filter(|(id, symbol)| symbol.linkage == Linkage::Weak && module.is_defined(*id));
        let (_, contested) =
            weak.find(|(_, symbol)| gathered.outside.weak_definitions.contains(&symbol.name))?;
        Some(format!("a weak `{}` in an object without ASIF as well", contested.name))
    })
}

fn compile_together(
    gathered: Gathered,
    flags: &Optimization,
    scratch: &Scratch,
) -> Result<(Vec<Word>, String, Vec<TunedTiles>)> {
    let replaceable = replaceable(&gathered);
    let Gathered { inputs, outside, exported, files } = gathered;
    let place = inputs.iter().position(|input| input.unit().is_some()).unwrap_or(0);
    let mut words: Vec<Word> = inputs.iter().filter_map(Input::word).cloned().collect();

    let mut program = join(inputs.into_iter().filter_map(into_unit).collect(), &outside)?;
    if flags.distributed {
        distributable::ensure_distributable(&program.module, &outside, &words)?;
        distributable::ensure_library_is_reached(&program.module, &exported, &files)?;
    }
    let (object, plan) = program.compile(flags, &replaceable)?;
    words.insert(place, Word::File(scratch.write("program.o", &object)?));
    if let Some(profile) = &flags.instrument {
        words.insert(place + 1, Word::File(scratch.write("recorder.o", RECORDER)?));
        return Ok((words, format!("instrumented: each run is added to {}", profile.display()), Vec::new()));
    }
    if program.module.symbols.values().any(|symbol| symbol.name.starts_with("__asterix_")) {
        let runtime = if flags.distributed { RUNTIME_FOR_RANKS } else { RUNTIME };
        words.insert(place + 1, Word::File(scratch.write("runtime.o", runtime)?));
    }
    Ok((words, plan.summary(&program.module), tune::tilings(&program.module, &plan)))
}

fn compile_apart(inputs: Vec<Input>, scratch: &Scratch) -> Result<Vec<Word>> {
    let compile = |input| match input {
        Input::Word(word) => Ok(word),
        Input::Unit(unit) => Ok(Word::File(scratch.write(object_name(&unit), &unit.compile_alone()?)?)),
    };
    inputs.into_par_iter().map(compile).collect::<Vec<_>>().into_iter().collect()
}

/// The functions of a shared library that the loader may replace.
fn replaceable(gathered: &Gathered) -> HashSet<Name> {
    let words = || gathered.inputs.iter().filter_map(Input::word);
    let is_library =
        words().any(|word| matches!(word, Word::Flag(flag) | Word::Linker(flag) if flag == "-shared"));
    let is_bound =
        words().any(|word| matches!(word.linker_option(), Some("Bsymbolic" | "Bsymbolic-functions")));
    let open = gathered.inputs.iter().filter_map(Input::unit).flat_map(Unit::interposable_functions);
    open.filter(|name| is_library && !is_bound && gathered.exported.contains(name)).collect()
}

fn join(units: Vec<Unit>, outside: &Outside) -> Result<Unit> {
    let mut program = Unit::join(units)?;
    program.module.internalize(|name| outside.may_know(name));
    if outside.uses_float_environment {
        program.module.functions.values_mut().for_each(|function| function.strict_float = true);
    }
    if cfg!(debug_assertions) || verifies_every_pass() {
        verify(&program.module, "link")?;
    }
    Ok(program)
}

/// For the linker's messages.
fn object_name(unit: &Unit) -> PathBuf {
    Path::new(unit.module.files.values().next().map_or("unit", |file| file)).with_extension("o")
}

fn ensure_linked(result: &Output) -> Result<()> {
    ensure!(result.status.success(), "linking failed\n{}", String::from_utf8_lossy(&result.stderr));
    Ok(())
}
