//! Compiles and runs jq, without the parts of its library that reach outside the document.

use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader, lex};
use jaq_core::native::{Fun, bome, v};
use jaq_core::{Ctx, Error, Filter, Native, Vars, compile};
use jaq_json::Val;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

type Data = JustLut<Val>;

/// These would read the environment, the clock or the machine's time zone, write to stderr, or exit. Without them, a
/// document always gives the same events.
const LEFT_OUT: [&str; 10] = [
    "env",
    "now",
    "localtime",
    "strflocaltime",
    "debug",
    "debug_empty",
    "stderr",
    "stderr_empty",
    "halt",
    "halt_error",
];

/// jq has these filters, and jaq does not.
const ADDED: &str = "
    def IN(values): . as $wanted | any(values; . == $wanted);
    def IN(wanted; values): any(wanted | IN(values); .);
    def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
    def INDEX(key): INDEX(.[]; key);
";

/// A compiled jq program, in which `$chain` is defined.
pub struct Program(Filter<Data>);

impl Program {
    /// Compiles `code`, which may use the `definitions` as well as the library. An error names its line in `code`.
    pub fn compile(code: &str, definitions: &'static str) -> Result<Self, String> {
        let constants = constants();
        let is_replaced = |name: &str| constants.iter().any(|(constant, ..)| *constant == name);
        let library = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
        let mut defs = Vec::from_iter(library.filter(|def| !LEFT_OUT.contains(&def.name) && !is_replaced(def.name)));
        for own in [ADDED, definitions] {
            defs.extend(load::parse(own, |parser| parser.defs()).expect("built-in definitions are valid"));
        }
        let natives = jaq_core::funs::<Data>().chain(jaq_std::funs::<Data>()).chain(jaq_json::funs::<Data>());
        let natives = natives.filter(|(name, ..)| !LEFT_OUT.contains(name)).chain(constants).chain([in_zone()]);

        let loader = Loader::new(defs);
        let arena = Arena::default();
        let modules = loader.load(&arena, File { code, path: () }).map_err(|errors| syntax_error(code, &errors))?;
        load::import(&modules, |_| Err(String::new())).map_err(|errors| syntax_error(code, &errors))?;
        let compiler = jaq_core::Compiler::<&str, Data>::default().with_funs(natives).with_global_vars(["$chain"]);
        compiler.compile(modules).map(Self).map_err(|errors| name_error(code, &errors))
    }

    /// Returns the first `most` outputs for a document, or the error that comes before their end.
    pub fn run(&self, document: &Val, chain: &Val, most: usize) -> Result<Vec<Val>, Val> {
        let context = Ctx::<Data>::new(&self.0.lut, Vars::new([chain.clone()]));
        let outputs: Result<Vec<Val>, _> = self.0.id.run::<Data>((context, document.clone())).take(most).collect();
        outputs.map_err(|exception| match exception.get_err() {
            Ok(error) => error.into_val(),
            Err(_) => "the mapping stopped early".to_owned().into(),
        })
    }
}

/// jaq computes these three anew at each use, as in `def null: [][0]`, and mappings use them all the time.
fn constants() -> [Fun<Data>; 3] {
    [
        ("null", v(0), Native::<Data>::new(|_| bome(Ok(Val::Null)))),
        ("true", v(0), Native::<Data>::new(|_| bome(Ok(Val::Bool(true))))),
        ("false", v(0), Native::<Data>::new(|_| bome(Ok(Val::Bool(false))))),
    ]
}

/// Reads a local time in a zone, and gives it in RFC 3339. jq's own filters for times drop the zone.
fn in_zone() -> Fun<Data> {
    fn read(local: &Val, zone: &Val) -> Option<Val> {
        let (Val::TStr(local), Val::TStr(zone)) = (local, zone) else { return None };
        let local: DateTime = str::from_utf8(local).ok()?.parse().ok()?;
        let zone = TimeZone::get(str::from_utf8(zone).ok()?).ok()?;
        Some(zone.to_timestamp(local).ok()?.to_string().into())
    }
    let run = Native::<Data>::new(|(mut context, local)| {
        let zone = context.pop_var();
        let fault = || Error::str(format_args!("{local} and {zone} are not a local time and an IANA time zone"));
        bome(read(&local, &zone).ok_or_else(fault))
    });
    ("in_zone", v(1), run)
}

/// Words the first of the errors that keep a program from being read.
fn syntax_error(code: &str, errors: &load::Errors<&str, ()>) -> String {
    let expected = |what: &str, found: &str| match found.split_whitespace().next() {
        Some(word) => format!("expected {what}, and found `{word:.30}`"),
        None => format!("expected {what}, and found the end"),
    };
    let (part, cause) = match &errors[0].1 {
        load::Error::Io(files) => (files[0].0, "a mapping cannot import or include files".to_owned()),
        load::Error::Lex(faults) => match &faults[0] {
            (lex::Expect::Delim(opening), _) => (*opening, format!("this `{opening}` is not closed")),
            (what, found) => (*found, expected(what.as_str(), found)),
        },
        load::Error::Parse(faults) => (faults[0].1, expected(faults[0].0.as_str(), faults[0].1)),
    };
    format!("line {}: {cause}", line_of(code, part))
}

/// Words the first of the errors about names that are not defined.
fn name_error(code: &str, errors: &compile::Errors<&str, ()>) -> String {
    let (name, kind) = &errors[0].1[0];
    let cause = match kind {
        _ if LEFT_OUT.contains(name) => format!("`{name}` is left out, since a mapping sees only its document"),
        compile::Undefined::Filter(arguments) => format!("the filter `{name}/{arguments}` is not defined"),
        _ => format!("the {} `{name}` is not defined", kind.as_str()),
    };
    format!("line {}: {cause}", line_of(code, name))
}

/// Returns the number of the line on which `part` begins. `part` must be a slice of `code`.
pub fn line_of(code: &str, part: &str) -> usize {
    1 + code.bytes().take(load::span(code, part).start).filter(|byte| *byte == b'\n').count()
}
