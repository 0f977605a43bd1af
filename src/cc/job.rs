//! Does what a command line asks: preprocesses, compiles or links.
//!
//! Every file is made in a temporary folder, and takes its place only once the step has succeeded. Files
//! take their places in the order of the sources, so that of two with one name the later wins, as in gcc.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::invocation::{Invocation, Operand, Step};
use super::{assembly, flags, included};
use crate::driver::{
    self, BuildOptions, Compiled, Destination, Input, Language, Reading, Scratch, Source, Unit, Word, host,
};
use crate::output;

struct Job<'a> {
    invocation: Invocation,
    response_files: &'a [PathBuf],
    options: &'a BuildOptions,
    scratch: Scratch,
    included: OnceLock<Vec<PathBuf>>,
}

/// A file in the temporary folder, and where it belongs.
struct Pending {
    written: PathBuf,
    place: PathBuf,
}

/// A list of dependencies, on its way from the host compiler to its place.
#[derive(Default)]
struct SideFile {
    flags: Vec<OsString>,
    file: Option<Pending>,
}

pub fn has_input(invocation: &Invocation) -> bool {
    invocation.operands.iter().any(|operand| !matches!(operand, Operand::Link(Word::Flag(_))))
}

pub fn run(mut invocation: Invocation, response_files: &[PathBuf], options: &BuildOptions) -> Result<()> {
    let is_header = |(_, language): (_, &Language)| language.name().ends_with("-header");
    if invocation.step == Step::Link
        && invocation.sources().filter(|&source| is_header(source)).count()
            == invocation.files().count().max(1)
    {
        invocation.step = Step::Object;
    }
    let job =
        Job { invocation, response_files, options, scratch: Scratch::new()?, included: OnceLock::new() };
    if job.invocation.step == Step::Link {
        return job.link();
    }
    let sources: Vec<_> = job.invocation.sources().collect();
    ensure!(
        sources.len() < 2 || job.invocation.output.is_none() || job.invocation.step == Step::Check,
        "with -c, -S or -E, -o names the output of a single file"
    );
    for unused in job.invocation.files().filter(|file| sources.iter().all(|(source, _)| source != file)) {
        driver::ensure_readable(unused)?;
        output::note(format_args!("warning: {} is unused, since nothing is linked", unused.display()));
    }
    if job.invocation.step <= Step::Preprocess {
        return sources.into_iter().try_for_each(|(path, language)| job.preprocess(path, language));
    }
    let results: Vec<_> =
        sources.into_par_iter().map(|(path, language)| job.translate(path, language)).collect();
    driver::all_or_errors(results.into_iter().map(|files| install(files?)).collect()).map(drop)
}

/// Their places were checked beforehand. A source that is not preprocessed has written no dependencies.
fn install(files: impl IntoIterator<Item = Pending>) -> Result<()> {
    let mut written = files.into_iter().filter(|file| file.written.exists());
    written.try_for_each(|file| Destination::for_text(&file.place)?.install(&file.written))
}

impl Job<'_> {
    /// `-E` and `-M` are the host's work.
    fn preprocess(&self, path: &Path, language: &Language) -> Result<()> {
        let (output, listed_in) = (&self.invocation.output, &self.invocation.dependencies.file);
        let is_list =
            self.invocation.step == Step::ListDependencies && !self.invocation.dependencies.on_the_side;
        let output = if is_list && listed_in.is_some() { listed_in } else { output };
        let destination = output.as_deref().map(|output| self.text_destination(output)).transpose()?;
        let side_file = self.side_file(path, None)?;
        let text = self.scratch.path("preprocessed")?;

        let mut command = self.host_step("-E", &side_file)?;
        command.arg("-x").arg(language.name());
        command.arg(if path == Path::new("-") { path.to_owned() } else { host::as_operand(path) });
        if destination.is_some() {
            command.arg("-o").arg(&text);
        }
        let status = command.status().context("cannot run the host compiler")?;
        ensure!(status.success(), "cannot preprocess {}", path.display());
        install(side_file.file)?;
        destination.map_or(Ok(()), |destination| destination.install(&text))
    }

    /// `-c`, `-S` and `-fsyntax-only`
    fn translate(&self, path: &Path, language: &Language) -> Result<Vec<Pending>> {
        let step = self.invocation.step;
        let usual = match step {
            _ if language.name().ends_with("-header") => path.with_added_extension("gch"),
            Step::Assembly => name_here(path, "s"),
            _ => name_here(path, "o"),
        };
        let output = self.invocation.output.clone().unwrap_or(usual);
        self.code_destination(&output)?;
        let (compiled, side_file) = self.compile(path, language, &output)?;
        let written = match compiled {
            _ if step == Step::Check => return Ok(Vec::from_iter(side_file)),
            Compiled::Object { path, .. } => path,
            Compiled::Unit(unit) => {
                let object = self.object(unit)?;
                let bytes = if step == Step::Assembly { assembly::of(&object)?.into_bytes() } else { object };
                self.scratch.write("output", &bytes)?
            }
        };
        Ok(side_file.into_iter().chain([Pending { written, place: output }]).collect())
    }

    /// An object that was compiled with `--serial` has no ASIF, so that no link can parallelize it.
    fn object(&self, unit: Unit) -> Result<Vec<u8>> {
        if self.options.optimization.is_serial() {
            return unit.compile_alone();
        }
        driver::section::attach(&unit.clone().compile_alone()?, &unit)
    }

    fn link(&self) -> Result<()> {
        let usual = if self.options.emit.is_some() { "a.omp.c" } else { "a.out" };
        let output = self.invocation.output.as_deref().unwrap_or(Path::new(usual));
        let destination = self.options.destination(output, self.inputs_at_risk(output))?;
        let input = |operand: &Operand| match operand {
            Operand::Link(word) => Ok((Input::Word(word.clone()), None)),
            Operand::Source(path, language) => {
                self.compile(path, language, output).map(|(compiled, side_file)| (compiled.into(), side_file))
            }
        };
        let compiled = driver::all_or_errors(self.invocation.operands.par_iter().map(input).collect())?;
        let (mut inputs, side_files): (Vec<_>, Vec<_>) = compiled.into_iter().unzip();
        inputs.extend(self.invocation.verbose.then(|| Input::Word(Word::Flag("-v".into()))));

        let (flags, product) = (&self.options.optimization, self.scratch.path(output)?);
        let (product, linked) = match self.options.emit {
            Some(_) => driver::openmp::write(driver::linked_module(inputs, true)?, flags, &self.scratch)?,
            None => (product.clone(), driver::link(inputs, flags, &self.scratch, &product)?),
        };
        install(side_files.into_iter().flatten())?;
        if self.invocation.summarizes {
            output::note(format_args!("{}: {}", output.display(), linked.summary));
        }
        // `-Wl,--version` and its kin succeed without linking.
        if product.exists() { destination.sparing(&linked.files)?.install(&product) } else { Ok(()) }
    }

    /// While Asterix reads a file, the host compiler gives its warnings and lists its dependencies.
    fn compile(
        &self,
        path: &Path,
        language: &Language,
        output: &Path,
    ) -> Result<(Compiled, Option<Pending>)> {
        let mut side_file = self.side_file(path, Some(output))?;
        let mut source = Source {
            path: path.to_owned(),
            language: language.clone(),
            flags: self.invocation.flags.clone(),
        };
        source.flags.settings.parallel_always = self.options.optimization.is_always();
        if path == Path::new("-") {
            self.save_standard_input(&mut source, &mut side_file)?;
        }
        let is_ours = source.language.is_c() && source.flags.refusal.is_none();
        let check = || host::run(self.host_step("-fsyntax-only", &side_file)?.args(source.operands()));
        let (reading, checked) = rayon::join(|| source.read(), || is_ours.then(check).transpose());
        let reading = reading?;
        if let (Reading::Unit(_), Some(checked)) = (&reading, checked?) {
            output::relay(&checked)?;
            ensure!(checked.status.success(), "the host compiler rejects {}", path.display());
            if let hardening @ [_, ..] = &self.invocation.hardening[..] {
                output::note(format_args!(
                    "warning: {}: Asterix does not apply {}",
                    path.display(),
                    hardening.join(", ")
                ));
            }
        }
        let step = [self.host_flags(output), side_file.flags.clone()].concat();
        let may_fall_back = !self.options.no_fallback && self.options.emit.is_none();
        let compiled = source.finish(reading, &step, may_fall_back, &self.scratch)?;
        Ok((compiled, side_file.file))
    }

    /// What makes the host compiler do this step, as if it wrote to `output`.
    fn host_flags(&self, output: &Path) -> Vec<OsString> {
        let step = if self.invocation.step == Step::Assembly { "-S" } else { "-c" };
        let mut words = vec![step.into()];
        let has_side_files =
            self.invocation.flags.host.iter().any(|flag| flags::makes_side_files(&flag.to_string_lossy()));
        if has_side_files && self.invocation.step != Step::Link {
            words.extend(["-dumpbase".into(), Path::new(".").join(output).with_extension("").into()]);
        } else if has_side_files {
            let mut prefix = Path::new(".").join(output).into_os_string();
            prefix.push("-");
            words.extend(["-dumpdir".into(), prefix]);
        }
        words
    }

    /// Standard input can be read only once. C is preprocessed on the way, so that it keeps the name `<stdin>`.
    fn save_standard_input(&self, source: &mut Source, side_file: &mut SideFile) -> Result<()> {
        if source.language != Language::C {
            let mut text = Vec::new();
            io::stdin().read_to_end(&mut text).context("cannot read standard input")?;
            source.path = self.scratch.write("stdin", &text)?;
            return Ok(());
        }
        (source.path, source.language) = (self.scratch.path("stdin.i")?, Language::Preprocessed);
        let mut command = host::compiler()?;
        command.args(&source.flags.frontend.preprocessor_args).args(std::mem::take(&mut side_file.flags));
        let status = command.args(["-E", "-x", "c", "-", "-o"]).arg(&source.path).status();
        ensure!(
            status.context("cannot run the host compiler")?.success(),
            "cannot preprocess standard input"
        );
        Ok(())
    }

    fn host_step(&self, step: &str, side_file: &SideFile) -> Result<Command> {
        let mut command = host::compiler()?;
        command.args(&self.invocation.flags.host).args(&side_file.flags).arg(step);
        Ok(command)
    }

    /// Spells out the names that gcc would derive from the output's, which it is not told.
    fn side_file(&self, source: &Path, target: Option<&Path>) -> Result<SideFile> {
        let dependencies = &self.invocation.dependencies;
        let mut flags = dependencies.flags.clone();
        if !dependencies.on_the_side {
            return Ok(SideFile { flags, file: None });
        }
        let output = self.invocation.output.as_ref();
        let usual = output.map_or(name_here(source, "d"), |output| output.with_extension("d"));
        let (written, place) =
            (self.scratch.path("dependencies")?, dependencies.file.clone().unwrap_or(usual));
        self.text_destination(&place)?;
        flags.extend(["-MF".into(), written.clone().into()]);
        if !dependencies.has_target {
            let target = target.filter(|_| output.is_some()).map_or(name_here(source, "o"), Path::to_owned);
            flags.extend(["-MQ".into(), target.into()]);
        }
        Ok(SideFile { flags, file: Some(Pending { written, place }) })
    }

    fn text_destination<'p>(&self, path: &'p Path) -> Result<Destination<'p>> {
        Destination::for_text(path)?.sparing(self.inputs_at_risk(path))
    }

    fn code_destination<'p>(&self, path: &'p Path) -> Result<Destination<'p>> {
        Destination::for_code(path, self.inputs_at_risk(path))
    }

    /// The inputs that `output` might be. Finding the headers takes time, so only a text file is checked for that.
    fn inputs_at_risk(&self, output: &Path) -> impl Iterator<Item = &Path> {
        let is_text = output.is_file() && !driver::starts_with(output, &object::elf::ELFMAG);
        let included = is_text.then(|| self.included.get_or_init(|| included::files(&self.invocation)));
        let unnamed = self.response_files.iter().chain(included.into_iter().flatten());
        self.invocation.files().chain(unnamed.map(PathBuf::as_path))
    }
}

/// The file's name in the current folder, with another extension.
fn name_here(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or_default()).with_extension(extension)
}
