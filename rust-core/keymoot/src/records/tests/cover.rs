//! The tree, and its covers.

use proptest::collection::vec;
use proptest::prelude::any;

use super::super::tree::{Leaf, Node, Tree};
use super::span;
use crate::tests::fuzz::for_all;

/// Leaf `i` holds record `i` alone, at time `-i`.
fn tree(leaves: usize) -> Tree {
    let leaf = |i: i64| Leaf { records: 1, len: 0, span: Some(span(-i, 1 - i)) };
    Tree::new(&Vec::from_iter((0..leaves as i64).map(leaf)))
}

fn leaves_under(node: &Node) -> std::ops::Range<usize> {
    node.first as usize..(node.first + node.count) as usize
}

#[test]
fn every_node_spans_and_counts_the_leaves_under_it() {
    for (leaves, height) in [(1, 0), (2, 1), (4, 1), (5, 2), (16, 2), (17, 3), (4096, 6)] {
        let tree = tree(leaves);
        assert_eq!((tree.root().position.level, leaves_under(tree.root())), (height, 0..leaves));
        for (slot, node) in tree.nodes.iter().enumerate() {
            let under = leaves_under(node);
            assert_eq!(node.span, Some(span(1 - under.end as i64, 1 - under.start as i64)));
            assert_eq!((tree.slot(node.position), tree.under(node.position, 0)), (slot, under));
        }
    }
}

#[test]
fn a_cover_is_exact_ordered_and_minimal() {
    // Runs, since leaves drawn one by one would seldom fill a subtree.
    for_all(500, vec((any::<bool>(), 1..40usize), 1..8), |runs| {
        let wanted = Vec::from_iter(runs.into_iter().flat_map(|(wanted, length)| vec![wanted; length]));
        let tree = tree(wanted.len());
        let cover = tree.cover(|leaf| wanted[leaf.first as usize]);
        assert!(cover.iter().flat_map(leaves_under).eq((0..wanted.len()).filter(|&leaf| wanted[leaf])));

        // Subtrees nest, so a cover is the smallest if none of its nodes could give way to its parent.
        for node in cover.iter().filter(|&node| node != tree.root()) {
            let parent = &tree.nodes[tree.slot(node.position.ancestor(node.position.level + 1))];
            assert!(wanted[leaves_under(parent)].contains(&false));
        }
    });
}
