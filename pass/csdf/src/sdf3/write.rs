//! A graph to SDF3 XML, in the form that both SDF3 and Kiter accept.

use quick_xml::escape::escape;

use super::format_list;
use crate::Graph;

/// Writes actors, channels and token sizes. The format has no place for a [`Buffer`](crate::Buffer):
/// write [`Graph::with_capacities`] to keep the waits for space.
pub fn write(graph: &Graph) -> String {
    let mut ports = vec![String::new(); graph.actors().len()];
    let (mut channels, mut token_sizes) = (String::new(), String::new());
    for (_, channel) in graph.channels() {
        let name = escape(&channel.name);
        for (actor, way, rates) in
            [(channel.source, "out", &channel.produce), (channel.target, "in", &channel.consume)]
        {
            let rates = format_list(rates);
            ports[actor.0] +=
                &format!("        <port name=\"{name}_{way}\" type=\"{way}\" rate=\"{rates}\"/>\n");
        }
        channels += &format!(
            "      <channel name=\"{name}\" srcActor=\"{}\" srcPort=\"{name}_out\" \
             dstActor=\"{}\" dstPort=\"{name}_in\" initialTokens=\"{}\"/>\n",
            escape(&graph[channel.source].name),
            escape(&graph[channel.target].name),
            channel.initial_tokens
        );
        if channel.token_bytes != 1 {
            token_sizes += &format!(
                "      <channelProperties channel=\"{name}\">\
                 <tokenSize sz=\"{}\"/></channelProperties>\n",
                channel.token_bytes
            );
        }
    }
    let (mut actors, mut times) = (String::new(), String::new());
    for ((_, actor), ports) in graph.actors().zip(ports) {
        let name = escape(&actor.name);
        actors +=
            &format!("      <actor name=\"{name}\" type=\"{name}\">\n{ports}      </actor>\n");
        times += &format!(
            r#"      <actorProperties actor="{name}">
        <processor type="p" default="true"><executionTime time="{}"/></processor>
      </actorProperties>
"#,
            format_list(&actor.durations)
        );
    }
    let name = escape(graph.name());
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<sdf3 type="csdf" version="1.0">
  <applicationGraph name="{name}">
    <csdf name="{name}" type="{name}">
{actors}{channels}    </csdf>
    <csdfProperties>
{times}{token_sizes}    </csdfProperties>
  </applicationGraph>
</sdf3>
"#
    )
}
