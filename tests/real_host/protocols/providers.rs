//! The same requests through the host's own providers: the tables in `docs/host-losses.md`.

use std::{collections::BTreeMap, fs};

use cliproxy_tests::*;

use super::{AGENTS, model_of};

#[test]
fn the_docs_list_what_the_hosts_own_providers_lose() {
    let vendors = Vendors::start();
    let page = fs::read_to_string(root().join("docs/host-losses.md")).unwrap();
    let mut differences = Vec::new();
    for upstream in Client::ALL {
        let aliases: Vec<_> = AGENTS.iter().map(|(_, model)| *model).collect();
        let setup = Host::builder().provider(upstream, vendors.url(), model_of(upstream), &aliases);
        let host = setup.start();
        host.wait_for_model(aliases[0]);

        let mut compare = |client: &str, lost: BTreeMap<String, String>| {
            let listed = listed(&page, upstream, client);
            if listed.is_some_and(|listed| !lost.keys().eq(&listed)) {
                differences.push(format!("{client} to {upstream:?} loses {lost:#?}"));
            }
        };
        for client in Client::ALL {
            let [whole, streamed] = [false, true]
                .map(|stream| vendors.losses(&host, aliases[2], upstream, (client, stream)));
            compare(&format!("{client:?}"), either_way(whole, streamed));
        }
        for (agent, model) in AGENTS {
            compare(&format!("{agent}, `{model}`"), vendors.edit_losses(&host, agent, model));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn either_way(
    whole: BTreeMap<String, String>,
    streamed: BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    let way = |name| match (whole.contains_key(name), streamed.contains_key(name)) {
        (true, true) => "",
        (true, false) => " (whole)",
        _ => " (streamed)",
    };
    let both = whole.iter().chain(&streamed);
    both.map(|(name, cause)| (format!("{name}{}", way(name)), cause.clone())).collect()
}

/// The losses in a client's row, sorted. Of a host that the page does not name, it promises only
/// the rows that are empty for both of its own.
fn listed<'a>(page: &'a str, upstream: Client, client: &str) -> Option<Vec<&'a str>> {
    let section = page.split_once(&format!("## To a {upstream:?} upstream")).unwrap().1;
    let row = section.lines().find_map(|line| line.strip_prefix(&format!("| {client} |")));
    let cells: Vec<_> = row.expect(client).split('|').collect();
    let names = |cell: &'a str| cell.split(',').map(str::trim).filter(|name| !name.is_empty());
    let own = match host_schema() {
        3 => cells[1],
        1 => cells[2],
        _ => return cells.iter().all(|cell| cell.trim().is_empty()).then(Vec::new),
    };
    let mut listed: Vec<_> = names(cells[0]).chain(names(own)).collect();
    listed.sort();
    Some(listed)
}
