use polyad_automata::tensor_core::Observer;
use polyad_automata::{BracketScore, Grammar, Result, SyntaxNode, SyntaxTree, TaggedWord};

use crate::assert_near;

/// A tree from tags and `LABEL:children`, in post-order.
fn tree(postfix: &str) -> SyntaxTree {
    let node = |token: &str| match token.split_once(':') {
        Some((label, children)) => SyntaxNode::Phrase(label.into(), children.parse().unwrap()),
        None => SyntaxNode::Word(TaggedWord {
            tag: token.into(),
            word: token.into(),
        }),
    };
    SyntaxTree::new(postfix.split(' ').map(node).collect()).unwrap()
}

fn words(tree: &SyntaxTree) -> Vec<TaggedWord> {
    tree.words().cloned().collect()
}

#[test]
fn chains_and_wide_phrases_come_back() -> Result<()> {
    let trees = [
        tree("p NP:1 v d a a n NP:4 r VP:3 X:1 S:2"),
        tree("p NP:1 Y:1"),
        tree("v"),
    ];
    let grammar = Grammar::params().states(4).fit(&trees)?.model;
    assert!(
        ["NP+p", "X+VP", "@VP", "@NP", "Y+NP+p"]
            .iter()
            .all(|label| grammar.labels().contains(&label.to_string()))
    );
    assert_near(grammar.pcfg().total()?, 1.0, 1e-10);
    assert_near(
        grammar
            .pcfg()
            .value(&grammar.binarize(&trees[0]).unwrap())?,
        1.0 / 12.0,
        1e-12,
    );
    for tree in trees.iter().chain(&grammar.sample(20, 9, 0)?) {
        assert_eq!(grammar.parse(&words(tree))?.as_ref(), Some(tree));
    }
    for sentence in [Vec::new(), words(&tree("unseen")), words(&tree("v v S:2"))] {
        assert_eq!(grammar.parse(&sentence)?, None);
    }
    assert_eq!(trees[1].to_string(), "(Y (NP (p p)))");
    Ok(())
}

#[test]
fn latent_states_see_what_the_pcfg_cannot() -> Result<()> {
    // How an X is bracketed depends on the word before it.
    let pair = [tree("a x x L:2 x X:2 S:2"), tree("b x x x R:2 X:2 S:2")];
    let trees = Vec::from_iter(pair.iter().cycle().take(400).cloned());
    let fit = Grammar::params().fit(&trees)?;
    let [latent, pcfg] = fit.model.score(&pair, &Observer::default())?;
    assert!(fit.states == 2 && latent.f1() == 100.0 && pcfg.f1() < 90.0);
    let cut = Grammar::params().fit_with_dev(&trees, &pair)?.model;
    assert_eq!(cut.states(), fit.model.states());
    let json = serde_json::to_string(&cut).unwrap();
    assert_eq!(
        serde_json::from_str::<Grammar>(&json).unwrap().states(),
        cut.states()
    );
    assert!(
        serde_json::from_str::<Grammar>(&json.replace("\"sizes\":[", "\"sizes\":[1,")).is_err()
    );
    Ok(())
}

#[test]
fn brackets_count_as_often_as_they_occur() {
    let mut score = BracketScore::default();
    score.update(&tree("a b X:2 X:1 c S:2"), Some(&tree("a b X:2 c Y:1 S:2")));
    score.update(&tree("a S:1"), None);
    assert_eq!(
        [score.matched, score.found, score.expected, score.unparsed],
        [2, 3, 4, 1]
    );
    assert_near(score.f1(), 400.0 / 7.0, 1e-12);
}

#[test]
fn bad_input_is_refused() {
    assert!(
        Grammar::params().fit(&[]).is_err()
            && Grammar::params().states(0).fit(&[tree("a")]).is_err()
    );
    assert!(Grammar::params().fit_with_dev(&[tree("a")], &[]).is_err());
    assert!(
        SyntaxTree::new(vec![SyntaxNode::Phrase("S".into(), 0)]).is_err()
            && SyntaxTree::new(Vec::new()).is_err()
    );
}
