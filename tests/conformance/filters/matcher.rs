//! A `Matcher` gives the same result however a text is split.

use proptest::collection::vec;
use proptest::sample::select;

use super::*;
use crate::safety::properties::for_any;

static MATCHER: LazyLock<Matcher> = LazyLock::new(|| {
    Matcher::patterns(["ab", r"\bab+c\b", "<(?s:.)*?>", "é{2}", "^c", "b$", "b a c"]).unwrap()
});

fn number(passage: &mut Passage) -> Result<()> {
    MATCHER.replace(passage, |index, _| index.to_string());
    Ok(())
}

#[stream_rewriter]
#[plugin(export = false)]
struct Numbers;

impl StreamRewriter for Numbers {
    fn rewrite_text(&self, _: &Context, _: &Chunk, passage: &mut Passage) -> Result<()> {
        number(passage)
    }
}

fn whole(text: &str) -> Value {
    let body = Body::from(json!({"input": text}).to_string());
    let edit = Texts::of_request(&Format::Responses, &body).unwrap().rewrite(number).unwrap();
    parse(edit.apply(&body).unwrap())["input"].take()
}

fn in_stream(host: &Harness, pieces: &[String], reason: Option<&str>) -> String {
    let choices = pieces.iter().map(|piece| json!({"delta": {"content": piece}}));
    let choices = choices.chain([json!({"finish_reason": reason})]);
    let events = choices.map(|choice| json!({"choices": [choice]}));
    host.intercept_chunks(&TestRequest::chat("hi").stream().id("stream"), events).content()
}

#[test]
fn the_first_match_wins_and_then_the_longest() {
    assert_eq!(whole("cabbc abbc éabc <a><b> ééé b"), "40bc 1 é1 22 3é 5");
}

#[test]
fn only_what_is_undecided_is_held() {
    let host = Harness::new::<Numbers>("");
    for (text, sent) in [("x éé", "x 3"), ("x abc ", "x 1 "), ("x abc", "x "), ("x <a", "x ")] {
        assert_eq!(in_stream(&host, &[text.into()], None), sent);
    }
}

#[test]
fn pieces_give_what_the_whole_text_does() {
    let host = Harness::new::<Numbers>("");
    let letters = select(&["a", "b", "c", " ", "é", "<", ">", "[\"", "\"", "\\", "n"][..]);
    for_any(vec(vec(letters, 1..4), 1..8), |pieces| {
        let pieces = Vec::from_iter(pieces.iter().map(|letters| letters.concat()));
        assert_eq!(in_stream(&host, &pieces, Some("stop")), whole(&pieces.concat()));
    });
}
