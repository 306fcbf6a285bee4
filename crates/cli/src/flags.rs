//! `fit` and `accumulate`, whose methods, flags and help all come from the registry.
//!
//! Several estimators may share one method, and the flags that are given choose among them. An
//! estimator's flags come from its parameters and its ports, the files that it reads or writes.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use polyad_catalog::registry::ESTIMATORS;
use polyad_catalog::{Estimator, Flag, Input, Param, Port, Type, Usage};
use serde_json::Value;

use crate::context::Context;
use crate::fit::Request;

const COMMANDS: [(&str, &str); 2] = [
    (
        "fit",
        "Fit a model, save it, and print what was chosen and how well it fits",
    ),
    (
        "accumulate",
        "Reduce one part of the data to statistics, for `merge` and `fit --from-stats`",
    ),
];
const FILES: &str = "FILES";
const OUTPUT: &str = "output";

/// The two commands, each with a subcommand for each of its methods.
pub(crate) fn commands() -> impl Iterator<Item = Command> {
    COMMANDS.into_iter().map(|(name, about)| {
        let mut command = Command::new(name)
            .about(about)
            .display_order(0)
            .subcommand_required(true)
            .arg_required_else_help(true)
            .subcommand_value_name("METHOD")
            .subcommand_help_heading("Methods");
        for estimator in ESTIMATORS {
            let method = estimator.command.strip_prefix(name).map(str::trim);
            if let Some(method) = method.filter(|method| command.find_subcommand(method).is_none())
            {
                command = command.subcommand(subcommand(method, &sharing(estimator.command)));
            }
        }
        command
    })
}

/// The estimators that share a `command`, which is `fit` or `accumulate` followed by a method.
fn sharing(command: &str) -> Vec<&'static Estimator> {
    let all = ESTIMATORS.iter().copied();
    all.filter(|estimator| estimator.command == command)
        .collect()
}

/// A method with the flags of all its `estimators`. A flag has the help of the first that has it.
fn subcommand(method: &'static str, estimators: &[&'static Estimator]) -> Command {
    let positional = || {
        estimators[0]
            .ports
            .iter()
            .filter(|port| port.flag.is_none())
    };
    let placeholders = Vec::from_iter(positional().map(|port| port.placeholder));
    let helps = Vec::from_iter(positional().map(|port| port.help));
    let mut usage = placeholders.join(" ");
    if positional().any(|port| port.is_repeated) {
        usage = format!("{usage} [{usage} ...]");
    }
    let files = Arg::new(FILES)
        .value_name(placeholders.join(" "))
        .help(helps.join(" "))
        .num_args(1..)
        .action(ArgAction::Append)
        .value_parser(value_parser!(PathBuf));
    let output = Arg::new(OUTPUT)
        .short('o')
        .long(OUTPUT)
        .value_name("FILE")
        .required(true);
    let output = output
        .value_parser(value_parser!(PathBuf))
        .help("The file to write.");
    let mut command = Command::new(method)
        .about(estimators[0].about)
        .override_usage(format!(
            "polyad {} [OPTIONS] {usage} -o FILE",
            estimators[0].command
        ))
        .args([files, output]);
    for arg in estimators.iter().flat_map(|estimator| args(estimator)) {
        if command
            .get_arguments()
            .all(|known| known.get_id() != arg.get_id())
        {
            command = command.arg(arg);
        }
    }
    command
}

/// The flags of `estimator`. The id of each is its long name.
fn args(estimator: &Estimator) -> Vec<Arg> {
    let params = estimator.params().into_iter().flat_map(of_param);
    params
        .chain(estimator.ports.iter().filter_map(of_port))
        .collect()
}

fn flag(name: &str) -> Arg {
    Arg::new(name.to_owned()).long(name.to_owned())
}

fn of_param(param: &Param) -> Vec<Arg> {
    let Flag::Own(name) = param.flag else {
        return Vec::new();
    };
    let default = match param.command_default() {
        Value::Null => param.unset.unwrap_or("must be given").to_owned(),
        Value::String(word) => word.replace('_', "-"),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        value => value.to_string(),
    };
    let arg = flag(name).help(format!("{} [default: {default}]", param.help));
    let value = |placeholder| {
        arg.clone()
            .value_name(placeholder)
            .allow_negative_numbers(true)
    };
    let list = |placeholder| {
        value(placeholder)
            .value_delimiter(',')
            .action(ArgAction::Append)
    };
    vec![match param.kind {
        Type::Switch => {
            let on = flag(name).action(ArgAction::SetTrue).help(param.help);
            let off = flag(&format!("no-{name}")).action(ArgAction::SetTrue);
            let negated = format!(
                "Do not {}{}",
                param.help[..1].to_lowercase(),
                &param.help[1..]
            );
            // A switch gets the flag that changes its default, or both flags if it has no default.
            match param.command_default().as_bool() {
                Some(false) => on,
                Some(true) => off.help(negated),
                None => {
                    return vec![
                        arg.action(ArgAction::SetTrue),
                        off.help(negated).conflicts_with(name),
                    ];
                }
            }
        }
        Type::Choice(choices) => {
            let words = choices
                .words()
                .into_iter()
                .map(|word| word.replace('_', "-"))
                .chain(param.alias.map(|(spelling, _)| spelling.to_owned()));
            arg.value_name("NAME")
                .value_parser(PossibleValuesParser::new(words))
        }
        Type::Count | Type::Positive => value("N"),
        Type::Number => value("NUMBER"),
        Type::Mode => value("MODE"),
        Type::Other(_) => value("VALUE"),
        Type::Counts => list("N,..."),
        Type::Numbers => list("NUMBER,..."),
        Type::Modes => list("MODE,..."),
        Type::WordsByMode => list("MODE=NAME,..."),
    }]
}

fn of_port(port: &Port) -> Option<Arg> {
    let arg = flag(port.flag?).help(port.help);
    // A port without a placeholder takes no file. Its flag only selects the estimator.
    if port.placeholder.is_empty() {
        return Some(arg.action(ArgAction::SetTrue));
    }
    let arg = arg
        .value_name(port.placeholder)
        .value_parser(value_parser!(PathBuf));
    Some(match (port.is_repeated, port.replaces_positional) {
        (true, true) => arg.action(ArgAction::Append).num_args(1..),
        (true, false) => arg
            .action(ArgAction::Append)
            .help(format!("{} It may be repeated.", port.help)),
        (false, _) => arg,
    })
}

/// What `fit` or `accumulate` was asked for, if the command is one of the two.
pub(crate) fn request(matches: &ArgMatches, context: &Context) -> Result<Option<Request>> {
    let Some((name, (method, matches))) = matches
        .subcommand()
        .and_then(|(name, matches)| Some((name, matches.subcommand()?)))
    else {
        return Ok(None);
    };
    let estimator = select(&sharing(&format!("{name} {method}")), matches)?;
    check_relations(estimator, matches)?;
    let mut request = Request {
        estimator,
        call: context.call(),
        output: matches
            .get_one(OUTPUT)
            .cloned()
            .context("there is no output")?,
        further_outputs: Vec::new(),
    };
    for param in estimator.params() {
        let value = match param.flag {
            Flag::Own(name) => value_of(param, name, matches),
            // The seed is the only parameter with a global flag.
            Flag::Global(_) => Some(context.seed.into()),
            Flag::None => None,
        };
        request
            .call
            .params
            .extend(value.map(|value| (param.name.to_owned(), value)));
    }
    let reading = context.reading();
    for (port, path) in files(estimator, matches)? {
        if port.is_output {
            request.further_outputs.push((port.name, path.to_owned()));
            continue;
        }
        let mut input = Input::file(port.name, path, &reading);
        // A placeholder such as `KEY=FILE` means that a key precedes the path.
        if port.placeholder.contains('=') {
            let keyed = path.to_str().and_then(|text| text.split_once('='));
            let (key, path) = keyed.ok_or_else(|| {
                Usage(format!(
                    "expected {}, not {}",
                    port.placeholder,
                    path.display()
                ))
            })?;
            input = Input::file(port.name, Path::new(path), &reading);
            input.key = Some(key.to_owned());
        }
        request.call.inputs.push(input);
    }
    Ok(Some(request))
}

/// Whether the user typed the flag `id`. The method need not have such a flag.
fn is_given(matches: &ArgMatches, id: &str) -> bool {
    matches.ids().any(|known| known == id)
        && matches.value_source(id) == Some(ValueSource::CommandLine)
}

/// The first of `estimators` that takes all the flags that were given.
fn select(estimators: &[&'static Estimator], matches: &ArgMatches) -> Result<&'static Estimator> {
    let ids = |estimator: &Estimator| {
        Vec::from_iter(args(estimator).iter().map(|arg| arg.get_id().to_string()))
    };
    let taken = Vec::from_iter(estimators.iter().map(|estimator| ids(estimator)));
    let mut given = Vec::from_iter(taken.iter().flatten().filter(|id| is_given(matches, id)));
    given.sort_unstable();
    given.dedup();
    if let Some(place) = taken
        .iter()
        .position(|ids| given.iter().all(|id| ids.contains(id)))
    {
        return Ok(estimators[place]);
    }
    // The message names two flags that no estimator takes together, or else all the given flags.
    let mut pairs = given
        .iter()
        .flat_map(|a| given.iter().map(move |b| [*a, *b]));
    let clash = pairs.find(|pair| {
        !taken
            .iter()
            .any(|ids| pair.iter().all(|id| ids.contains(id)))
    });
    let clash = clash
        .map_or(given.clone(), Vec::from)
        .into_iter()
        .map(|id| format!("--{id}"));
    bail!(Usage(format!(
        "{} cannot be used together",
        Vec::from_iter(clash).join(" and ")
    )))
}

/// Refuses a flag beside one that it excludes, or without one that it requires.
fn check_relations(estimator: &Estimator, matches: &ArgMatches) -> Result<()> {
    struct Relations {
        name: &'static str,
        flag: &'static str,
        requires: Option<&'static str>,
        excludes: &'static [&'static str],
    }
    let params = estimator.params().into_iter().filter_map(|param| {
        let Flag::Own(flag) = param.flag else {
            return None;
        };
        Some(Relations {
            name: param.name,
            flag,
            requires: param.requires,
            excludes: param.excludes,
        })
    });
    let ports = estimator.ports.iter().filter_map(|port| {
        Some(Relations {
            name: port.name,
            flag: port.flag?,
            requires: port.requires,
            excludes: port.excludes,
        })
    });
    let all = Vec::from_iter(params.chain(ports));
    let spelt = |one: &Relations| {
        [one.flag.to_owned(), format!("no-{}", one.flag)]
            .into_iter()
            .find(|id| is_given(matches, id))
    };
    for one in &all {
        let Some(flag) = spelt(one) else { continue };
        for other in &all {
            match spelt(other) {
                Some(rival) if one.excludes.contains(&other.name) => {
                    bail!(Usage(format!("--{flag} cannot be used with --{rival}")))
                }
                None if one.requires == Some(other.name) => {
                    bail!(Usage(format!("--{flag} needs --{}", other.flag)))
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// The value that the flag `name` gives to `param`, if it was given. The catalog checks it.
fn value_of(param: &Param, name: &str, matches: &ArgMatches) -> Option<Value> {
    if let Type::Switch = param.kind {
        let is_off = is_given(matches, &format!("no-{name}"));
        return (is_off || is_given(matches, name)).then_some(Value::Bool(!is_off));
    }
    // A count that may be unset takes `auto` for that. The word `null` is passed on as text.
    let is_open_count = matches!(param.kind, Type::Count) && param.unset.is_some();
    // Rust reads numbers that JSON does not, such as `.5`.
    let parse = |text: &String| match (Param::parse(text), text.parse::<f64>()) {
        (Value::String(_), Ok(number)) if number.is_finite() => number.into(),
        (Value::String(word), _) if word == "auto" && is_open_count => Value::Null,
        (Value::Null, _) => text.as_str().into(),
        (value, _) => value,
    };
    let mut texts = matches
        .get_many::<String>(name)
        .filter(|_| is_given(matches, name))?;
    match param.kind {
        Type::Counts | Type::Numbers | Type::Modes | Type::WordsByMode => {
            Some(texts.map(parse).collect())
        }
        Type::Choice(_) => texts.next().cloned().map(Value::String),
        _ => texts.next().map(parse),
    }
}

/// Each file that was given, with its port.
fn files<'a>(
    estimator: &Estimator,
    matches: &'a ArgMatches,
) -> Result<Vec<(&'static Port, &'a Path)>> {
    let paths = |id| {
        matches
            .get_many::<PathBuf>(id)
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
    };
    let mut flagged = Vec::new();
    for port in estimator
        .ports
        .iter()
        .filter(|port| !port.placeholder.is_empty())
    {
        flagged.extend(
            port.flag
                .into_iter()
                .flat_map(paths)
                .map(|path| (port, path)),
        );
    }
    let count = paths(FILES).count();
    let positional = Vec::from_iter(estimator.ports.iter().filter(|port| port.flag.is_none()));
    let mut instead = flagged.iter().filter(|(port, _)| port.replaces_positional);
    if let Some(flag) = instead.next().and_then(|(port, _)| port.flag) {
        ensure!(
            count == 0,
            Usage(format!("--{flag} cannot be used with further files"))
        );
        return Ok(flagged);
    }
    let expected = if positional.is_empty() {
        let needed = estimator.ports.iter().find(|port| port.replaces_positional);
        format!(
            "--{}",
            needed.and_then(|port| port.flag).unwrap_or_default()
        )
    } else {
        Vec::from_iter(positional.iter().map(|port| port.placeholder)).join(" ")
    };
    let is_repeated = positional.iter().any(|port| port.is_repeated);
    let is_whole =
        count == positional.len() || (is_repeated && count.is_multiple_of(positional.len()));
    let repeats = if is_repeated && positional.len() > 1 {
        ", in pairs"
    } else {
        ""
    };
    ensure!(
        count > 0 && is_whole,
        Usage(format!(
            "`{}` with these flags takes {expected}{repeats}, and was given {count} such files",
            estimator.command
        ))
    );
    Ok(positional
        .into_iter()
        .cycle()
        .zip(paths(FILES))
        .chain(flagged)
        .collect())
}
