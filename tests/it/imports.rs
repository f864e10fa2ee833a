//! The structure that docs/architecture.md promises, checked against the paths written in `src/`.
//!
//! This reads text, not types: it does not see a method call into another file's `impl`, or a glob import.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// One file, less its comments, strings and tests.
struct Module {
    /// The path behind each name that a `use` brings in.
    imports: BTreeMap<String, String>,
    /// The paths that it depends on. Re-exporting a name is not depending on it.
    paths: Vec<String>,
}

/// By path from the crate's root, as in `crate::search::rank`.
type Modules = BTreeMap<String, Module>;

fn read_modules() -> Modules {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let [tests, not_code, import, group, path] = [
        r"(?s)#\[cfg\(test\)\]\s*(pub )?mod tests \{.*",
        r##"(?s)//[^\n]*|r#".*?"#|\br"[^"]*"|'(\\.|[^\\'])'|"(\\.|[^\\"])*""##,
        r"(pub(?:\(\w+\))? )?\buse ([^;]+);",
        r"([\w:]+)\{([^{}]*)\}",
        r"\w+(::\w+)+|\b[A-Z]\w*",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    let mut modules = Modules::new();
    for file in walkdir::WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()) {
        let stem = file.strip_prefix(&source).unwrap().with_extension("");
        let names = stem.iter().map(|name| name.to_str().unwrap());
        let names: Vec<_> = names.filter(|name| !["mod", "lib"].contains(name)).collect();
        let is_exempt = names.iter().any(|name| ["tests", "fuzzing", "main"].contains(name));
        if is_exempt || file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code = not_code.replace_all(&tests.replace(&text, ""), " ").into_owned();
        let paths = path.find_iter(&import.replace_all(&code, "")).map(|path| path.as_str().into()).collect();
        let mut module = Module { imports: BTreeMap::new(), paths };
        for found in import.captures_iter(&code) {
            let mut list = found[2].to_owned();
            while let Some(inner) = group.captures(&list) {
                let items = inner[2].split(',').map(str::trim).filter(|item| !item.is_empty());
                let items: Vec<_> = items.map(|item| format!("{}{item}", &inner[1])).collect();
                list = list.replacen(&inner[0], &items.join(","), 1);
            }
            for item in list.split(',').map(|item| item.trim_end_matches("::self")) {
                let (path, name) = (item.split(' ').next().unwrap(), item.rsplit([':', ' ']).next().unwrap());
                module.imports.insert(name.into(), path.into());
                module.paths.extend(found.get(1).is_none().then(|| path.to_owned()));
            }
        }
        modules.insert([&["crate"], &names[..]].concat().join("::"), module);
    }
    modules
}

/// The module that `path` leads to from `start`, past any re-exports, and whether it names an item there.
/// `None` for another crate's.
fn resolve(modules: &Modules, start: &str, path: &str) -> Option<(String, bool)> {
    let mut at = start.to_owned();
    let mut names = path.split("::").enumerate().peekable();
    while let Some((position, name)) = names.next() {
        let child = format!("{at}::{name}");
        // A function may be re-exported under the name of the module that defines it.
        let import = modules[&at].imports.get(name).filter(|import| {
            import.split("::").next() != Some(name) || {
                names.peek().is_none() && modules.contains_key(&child)
            }
        });
        at = match (name, import) {
            ("crate", _) => name.into(),
            ("self", _) => at,
            ("tests", _) => return None,
            ("super", _) => at.rsplit_once("::")?.0.into(),
            (_, Some(import)) => match resolve(modules, &at, import)? {
                (module, false) => module,
                item => return Some(item),
            },
            _ if modules.contains_key(&child) => child,
            _ => return (position > 0).then_some((at, true)),
        };
    }
    Some((at, false))
}

/// For each file, the others that define what it uses.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let modules = read_modules();
    let used_by = |name: &String| {
        let targets = modules[name].paths.iter().filter_map(|path| resolve(&modules, name, path));
        targets.filter(|(target, is_item)| *is_item && target != name).map(|(target, _)| target).collect()
    };
    let graph: BTreeMap<_, BTreeSet<_>> = modules.keys().map(|name| (name.clone(), used_by(name))).collect();
    assert!(graph["crate::app"].contains("crate::transport::http::listener"), "a re-export is followed");
    graph
}

#[test]
fn imports_never_go_up_the_table() {
    let rows = include_str!("../../docs/architecture.md").split_once("| in `src/` |").unwrap().1.lines();
    let rows: Vec<_> = rows.skip(2).map_while(|row| row.strip_prefix('|')?.split('|').next()).collect();
    let row_of = |module: &str| {
        let name = format!("`{}`", module.split("::").nth(1).unwrap_or(module));
        rows.iter().position(|row| row.contains(&name)).unwrap_or_else(|| panic!("the table lacks {name}"))
    };
    let mut upward = Vec::new();
    for (user, used) in dependencies().iter().filter(|(user, _)| *user != "crate") {
        let above = used.iter().filter(|used| row_of(used) < row_of(user));
        upward.extend(above.map(|used| format!("{user} uses {used}")));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_files_form_a_circle() {
    let graph = dependencies();
    let leads_to = |start: &String, goal: &String| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(file) = pending.pop() {
            pending.extend(graph[file].iter().filter(|next| seen.insert(*next)));
        }
        seen.contains(goal)
    };
    let mut in_circles = Vec::new();
    for (user, used) in &graph {
        in_circles.extend(
            used.iter().filter(|used| leads_to(used, user)).map(|used| format!("{user} uses {used}")),
        );
    }
    assert!(in_circles.is_empty(), "{in_circles:#?}");
}
