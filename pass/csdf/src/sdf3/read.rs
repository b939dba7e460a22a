//! SDF3 XML to a graph. Schemas and external entities are never fetched.

use std::collections::HashMap;
use std::fmt::Display;

use roxmltree::{Document, Node, ParsingOptions};

use super::list::{parse_list, parse_number};
use crate::limits::{self, at_most};
use crate::{ActorId, Channel, Error, Graph};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ReadError {
    pub line: u32,
    pub message: String,
}

type Element<'x> = Node<'x, 'x>;

/// Reads an `sdf` or `csdf` application graph, whichever type the root element claims.
pub fn read(text: &str) -> Result<Graph, ReadError> {
    if text.trim().is_empty() {
        return Err(ReadError { line: 1, message: "the file is empty".into() });
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options).map_err(|e| malformed(text, e))?;
    let root = document.root_element();
    if !root.has_tag_name("sdf3") {
        return Err(error_at(root, format!("expected <sdf3>, found <{}>", root.tag_name().name())));
    }
    let application = only_child(root, &["applicationGraph"])?;
    let structure = only_child(application, &["sdf", "csdf"])?;
    let name = structure.attribute("name").or(application.attribute("name"));
    let mut reader = Reader {
        graph: Graph::new(name.unwrap_or("graph")),
        actor_properties: properties(application, "actorProperties", "actor")?,
        channel_properties: properties(application, "channelProperties", "channel")?,
        ports: HashMap::new(),
        list_entries: 0,
    };
    children(structure, &["actor"]).try_for_each(|actor| reader.read_actor(actor))?;
    children(structure, &["channel"]).try_for_each(|channel| reader.read_channel(channel))?;
    if reader.graph.actors().len() == 0 {
        return Err(error_at(structure, "the graph has no <actor>"));
    }
    Ok(reader.graph)
}

struct Port {
    is_output: bool,
    /// Taken by the channel that connects to the port.
    rates: Option<Vec<u64>>,
}

struct Reader<'x> {
    graph: Graph,
    actor_properties: HashMap<&'x str, Element<'x>>,
    channel_properties: HashMap<&'x str, Element<'x>>,
    ports: HashMap<(ActorId, &'x str), Port>,
    list_entries: u64,
}

impl<'x> Reader<'x> {
    fn read_actor(&mut self, element: Element<'x>) -> Result<(), ReadError> {
        let name = attribute(element, "name")?;
        // Ports come first, so that a bad list is reported even if the actor has no times.
        let mut ports = Vec::new();
        for port in children(element, &["port"]) {
            ports.push((port, self.read_list(port, "rate")?));
        }
        let Some(time) = self.execution_time(name) else {
            return Err(error_at(element, format!("actor '{name}' has no <executionTime>")));
        };
        let durations = self.read_list(time, "time")?;
        let phases = durations.len();
        let actor = self.graph.add_actor(name, durations).map_err(|e| error_at(element, e))?;

        for (port, rates) in ports {
            if rates.len() != phases {
                let (rates, line) = (rates.len(), line_of(time));
                let message = format!(
                    "the rate list has length {rates}, but the time list of actor '{name}' \
                     on line {line} has length {phases}"
                );
                return Err(error_at(port, message));
            }
            let is_output = match attribute(port, "type")? {
                "out" => true,
                "in" => false,
                other => {
                    return Err(error_at(port, format!("type '{other}' is not 'in' or 'out'")));
                }
            };
            let port_name = attribute(port, "name")?;
            let entry = Port { is_output, rates: Some(rates) };
            if self.ports.insert((actor, port_name), entry).is_some() {
                return Err(error_at(port, format!("'{name}' has two ports named '{port_name}'")));
            }
        }
        Ok(())
    }

    /// That of the last default processor, or of the last one if none is marked.
    fn execution_time(&self, actor: &str) -> Option<Element<'x>> {
        let processor = children(*self.actor_properties.get(actor)?, &["processor"])
            .max_by_key(|processor| matches!(processor.attribute("default"), Some("true" | "1")))?;
        children(processor, &["executionTime"]).last()
    }

    fn read_channel(&mut self, element: Element<'x>) -> Result<(), ReadError> {
        let name = attribute(element, "name")?;
        let (source, produce) = self.connect(element, "srcActor", "srcPort", true)?;
        let (target, consume) = self.connect(element, "dstActor", "dstPort", false)?;
        let properties = self.channel_properties.get(name);
        let token_size = match properties.and_then(|&p| children(p, &["tokenSize"]).last()) {
            Some(token_size) => number(token_size, "sz")?,
            // Kiter's spelling, where 0 means unknown.
            None => number(element, "size")?.filter(|&size| size > 0),
        };
        let channel = Channel {
            initial_tokens: number(element, "initialTokens")?.unwrap_or(0),
            token_bytes: token_size.unwrap_or(1),
            ..Channel::new(name, source, produce, target, consume)
        };
        self.graph.add_channel(channel).map(drop).map_err(|error| error_at(element, error))
    }

    fn connect(
        &mut self,
        channel: Element<'x>,
        actor_key: &str,
        port_key: &str,
        is_output: bool,
    ) -> Result<(ActorId, Vec<u64>), ReadError> {
        let (actor_name, port_name) =
            (attribute(channel, actor_key)?, attribute(channel, port_key)?);
        let Some(actor) = self.graph.actor_named(actor_name) else {
            return Err(error_at(
                channel,
                format!("{actor_key}: no actor is named '{actor_name}'"),
            ));
        };
        let problem = match self.ports.get_mut(&(actor, port_name)) {
            None => "does not exist",
            Some(port) if port.is_output != is_output => "points the other way",
            Some(port) => match port.rates.take() {
                Some(rates) => return Ok((actor, rates)),
                None => "already has a channel",
            },
        };
        Err(error_at(
            channel,
            format!("{port_key}: port '{port_name}' of '{actor_name}' {problem}"),
        ))
    }

    fn read_list(&mut self, element: Element, key: &str) -> Result<Vec<u64>, ReadError> {
        let in_attribute = |error: Error| error_at(element, format!("{key}: {error}"));
        let values = parse_list(attribute(element, key)?).map_err(in_attribute)?;
        self.list_entries += values.len() as u64;
        at_most(self.list_entries, limits::LIST_ENTRIES, || "the length of all lists".into())
            .map_err(in_attribute)?;
        Ok(values)
    }
}

/// The `tag` elements of the properties section, by the name in their `key` attribute.
fn properties<'x>(
    application: Element<'x>,
    tag: &str,
    key: &str,
) -> Result<HashMap<&'x str, Element<'x>>, ReadError> {
    let sections = children(application, &["sdfProperties", "csdfProperties"]);
    let entries = sections.flat_map(|section| section.children()).filter(|e| e.has_tag_name(tag));
    entries.map(|entry| Ok((attribute(entry, key)?, entry))).collect()
}

fn children<'x>(parent: Element<'x>, tags: &[&str]) -> impl Iterator<Item = Element<'x>> {
    parent.children().filter(|child| tags.contains(&child.tag_name().name()))
}

fn only_child<'x>(parent: Element<'x>, tags: &[&str]) -> Result<Element<'x>, ReadError> {
    let mut found = children(parent, tags);
    let (parent_tag, tags) = (parent.tag_name().name(), tags.join("> or <"));
    match (found.next(), found.next()) {
        (Some(child), None) => Ok(child),
        (None, _) => Err(error_at(parent, format!("<{parent_tag}> has no <{tags}>"))),
        (_, Some(extra)) => Err(error_at(extra, format!("<{parent_tag}> has a second <{tags}>"))),
    }
}

fn attribute<'x>(element: Element<'x>, key: &str) -> Result<&'x str, ReadError> {
    element.attribute(key).ok_or_else(|| {
        error_at(element, format!("<{}> has no '{key}' attribute", element.tag_name().name()))
    })
}

fn number(element: Element, key: &str) -> Result<Option<u64>, ReadError> {
    let value = element.attribute(key).map(parse_number).transpose();
    value.map_err(|error| error_at(element, format!("{key}: {error}")))
}

fn line_of(element: Element) -> u32 {
    element.document().text_pos_at(element.range().start).row
}

fn error_at(element: Element, message: impl Display) -> ReadError {
    ReadError { line: line_of(element), message: message.to_string() }
}

fn malformed(text: &str, error: roxmltree::Error) -> ReadError {
    use roxmltree::Error::{UnclosedRootNode, UnexpectedEndOfStream};
    let line = match error {
        // The parser gives no position for a file that is cut short.
        UnclosedRootNode | UnexpectedEndOfStream => text.lines().count() as u32,
        _ => error.pos().row,
    };
    ReadError { line, message: format!("malformed XML: {error}") }
}
