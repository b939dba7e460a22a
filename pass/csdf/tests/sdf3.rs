//! The forms of SDF3 XML that are accepted, and the messages for those that are not.

use kpn_csdf::{Channel, Graph, sdf3};

const PAIR: &str = r#"<sdf3 type="csdf" version="1.0">
<applicationGraph name="g"><csdf name="g" type="g">
<channel name="ab" srcActor="a" srcPort="o" dstActor="b" dstPort="i"/>
<actor name="a"><port name="o" type="out" rate="3*1,0"/></actor>
<actor name="b"><port name="i" type="in" rate="3"/></actor>
</csdf><csdfProperties>
<actorProperties actor="a"><processor><executionTime time="2,2,2,5"/></processor></actorProperties>
<actorProperties actor="b"><processor default="true"><executionTime time="1"/></processor>
</actorProperties></csdfProperties></applicationGraph></sdf3>"#;

fn pair(channel_name: &str, token_bytes: u64) -> Graph {
    let mut graph = Graph::new("g");
    let a = graph.add_actor("a", vec![2, 2, 2, 5]).unwrap();
    let b = graph.add_actor("b", vec![1]).unwrap();
    let channel = Channel::new(channel_name, a, vec![1, 1, 1, 0], b, vec![3]);
    graph.add_channel(Channel { token_bytes, ..channel }).unwrap();
    graph
}

#[test]
fn spellings_of_one_graph() {
    let slower = r#"<processor default="true"><executionTime time="9"/></processor>"#;
    for (from, to) in [
        ("\n", "\r\n"),
        ("\"", "'"),
        ("csdf", "sdf"),
        ("3*1,0", " 3 * 1 ,\n0.0 "),
        ("<sdf3 ", "\u{feff}<?xml version='1.0'?><!-- note --><sdf3 xmlns='uri:sdf3' "),
        ("<sdf3 ", "<!DOCTYPE sdf3 SYSTEM 'absent.dtd'><sdf3 "),
        ("actor=\"b\">", &format!("actor=\"b\">{slower}")),
        ("\n</actorProperties>", &format!("{}</actorProperties>", slower.replace("true", "false"))),
    ] {
        assert_eq!(sdf3::read(&PAIR.replace(from, to)), Ok(pair("ab", 1)), "{to}");
    }
}

#[test]
fn token_sizes_and_awkward_names_survive() {
    let graph = pair("<\"a\" & 'b'>", 64);
    assert_eq!(sdf3::read(&sdf3::write(&graph)), Ok(graph));
    assert_eq!(sdf3::read(&PAIR.replace("<channel ", "<channel size='8' ")), Ok(pair("ab", 8)));
}

#[test]
fn errors_give_line_and_cause() {
    for (from, to, line, cause) in [
        ("3*1,0", "1000000000*1", 4, "1000000000 phases exceeds the limit of 1000000"),
        ("3*1,0", "1;3,1", 4, "initial phases"),
        ("3*1,0", "1,-1,1,1", 4, "'-1' is not a whole number"),
        ("3*1,0", "1,1", 4, "length 2, but the time list of actor 'a' on line 7 has length 4"),
        ("rate=\"3\"", "rate=\"99999999999999999999\"", 5, "exceeds the limit"),
        ("rate=\"3\"", "", 5, "no 'rate' attribute"),
        ("type=\"in\"", "type=\"out\"", 3, "points the other way"),
        ("dstActor=\"b\"", "dstActor=\"c\"", 3, "no actor is named 'c'"),
        ("srcPort=\"o\"", "srcPort=\"p\"", 3, "port 'p' of 'a' does not exist"),
        ("actor name=\"b\"", "actor name=\"a\"", 5, "two actors are named 'a'"),
        ("actor=\"b\"", "actor=\"c\"", 5, "actor 'b' has no <executionTime>"),
        ("</csdf>", "</sdf>", 6, "malformed XML"),
        ("</sdf3>", "", 9, "malformed XML"),
        (PAIR, "\n", 1, "the file is empty"),
        ("sdf3", "html", 1, "expected <sdf3>"),
    ] {
        let error = sdf3::read(&PAIR.replace(from, to)).unwrap_err();
        assert!(error.line == line && error.message.contains(cause), "{to}: {error}");
    }
}
