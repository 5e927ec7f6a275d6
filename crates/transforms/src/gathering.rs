//! What each of many roots reaches in one graph, such as the variables of each entry point.
//!
//! No method does this in linear time on every graph. The parts that hold few items are summed up
//! once, which leaves little to walk in any real module, and the rest of the work is limited.

use std::ops::Range;

/// With no more roots than this, walking the whole graph from each is as fast as summing it up.
const FEW_ROOTS: usize = 4;
/// The most items that are copied into a node in place of its successors.
const MAX_SUMMARY: usize = 64;

/// The walks met more edges and items than they were allowed.
#[derive(Debug)]
pub struct TooManySteps;

/// Runs of the graph's pools.
#[derive(Clone, Default)]
struct Node {
    items: Range<u32>,
    successors: Range<u32>,
}

/// Numbered nodes that hold items. It may have cycles.
pub struct Graph<T> {
    nodes: Vec<Node>,
    items: Vec<T>,
    successors: Vec<u32>,
}

fn run<'p, T>(pool: &'p [T], range: &Range<u32>) -> &'p [T] {
    &pool[range.start as usize..range.end as usize]
}

fn push_run<T>(pool: &mut Vec<T>, entries: impl IntoIterator<Item = T>) -> Range<u32> {
    let start = pool.len() as u32;
    pool.extend(entries);
    start..pool.len() as u32
}

fn make_set<T: Ord>(list: &mut Vec<T>) {
    list.sort_unstable();
    list.dedup();
}

impl<T: Copy + Ord> Graph<T> {
    /// A graph without edges or items.
    pub fn new(node_count: usize) -> Self {
        Self { nodes: vec![Node::default(); node_count], items: Vec::new(), successors: Vec::new() }
    }

    /// Gives a node its edges and its items.
    pub fn set(
        &mut self,
        node: usize,
        items: impl IntoIterator<Item = T>,
        successors: impl IntoIterator<Item = usize>,
    ) {
        let successors =
            push_run(&mut self.successors, successors.into_iter().map(|node| node as u32));
        self.nodes[node] = Node { items: push_run(&mut self.items, items), successors };
    }

    /// For each root in turn, gives `take` the items that it reaches, sorted and without repeats.
    /// The walks may meet `max_steps` edges and items in all.
    pub fn gather(
        mut self,
        roots: &[usize],
        max_steps: usize,
        mut take: impl FnMut(&[T]),
    ) -> Result<(), TooManySteps> {
        if roots.len() > FEW_ROOTS {
            self.sum_up(roots);
        }
        let mut last_walk = vec![0; self.nodes.len()];
        let mut steps_left = max_steps;
        let mut pending = Vec::new();
        let mut found = Vec::new();
        for (walk, &root) in (1u32..).zip(roots) {
            pending.push(root as u32);
            while let Some(node) = pending.pop() {
                if std::mem::replace(&mut last_walk[node as usize], walk) != walk {
                    let Node { items, successors } = &self.nodes[node as usize];
                    steps_left = steps_left
                        .checked_sub(items.len() + successors.len())
                        .ok_or(TooManySteps)?;
                    found.extend_from_slice(run(&self.items, items));
                    pending.extend(run(&self.successors, successors).iter().rev());
                }
            }
            make_set(&mut found);
            take(&found);
            found.clear();
        }
        Ok(())
    }

    /// Simplifies each node, after its successors unless they lead back to it.
    fn sum_up(&mut self, roots: &[usize]) {
        let mut is_seen = vec![false; self.nodes.len()];
        let mut scratch = (Vec::new(), Vec::new());
        // Each node, with whether its successors have had their turn.
        let mut pending: Vec<_> = roots.iter().map(|&root| (root as u32, false)).collect();
        while let Some((node, is_ready)) = pending.pop() {
            if is_ready {
                self.simplify(node, &mut scratch);
            } else if !std::mem::replace(&mut is_seen[node as usize], true) {
                pending.push((node, true));
                let successors = run(&self.successors, &self.nodes[node as usize].successors);
                pending.extend(successors.iter().map(|&next| (next, false)));
            }
        }
    }

    /// Changes a node without changing the items that it reaches.
    fn simplify(&mut self, node: u32, (items, successors): &mut (Vec<T>, Vec<u32>)) {
        let at = |node: u32| &self.nodes[node as usize];
        let past_empty = |&next: &u32| match run(&self.successors, &at(next).successors) {
            [] if at(next).items.is_empty() => None,
            &[only] if at(next).items.is_empty() => Some(only),
            _ => Some(next),
        };
        successors.clear();
        successors
            .extend(run(&self.successors, &at(node).successors).iter().filter_map(past_empty));
        successors.retain(|&next| next != node);
        make_set(successors);

        let is_summary =
            |&next: &u32| at(next).successors.is_empty() && at(next).items.len() <= MAX_SUMMARY;
        let mut own = at(node).items.clone();
        if (successors.len() > 1 || !own.is_empty()) && successors.iter().all(is_summary) {
            items.clear();
            items.extend(
                successors
                    .iter()
                    .chain([&node])
                    .flat_map(|&part| run(&self.items, &at(part).items)),
            );
            make_set(items);
            if items.len() <= MAX_SUMMARY {
                own = push_run(&mut self.items, items.iter().copied());
                successors.clear();
            }
        }
        let successors = push_run(&mut self.successors, successors.iter().copied());
        self.nodes[node as usize] = Node { items: own, successors };
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Graph;

    #[test]
    fn summing_up_changes_no_result() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let count = random.usize(5..30);
            let mut list = |most: usize, limit| {
                (0..random.usize(..=most)).map(|_| random.usize(..limit)).collect()
            };
            let nodes: Vec<(Vec<usize>, Vec<usize>)> = (0..count)
                .map(|at| (list([0, 1, 60][at % 3], 200), list(2, count.min(at + 2))))
                .collect();
            let mut graph = Graph::new(count);
            nodes
                .iter()
                .enumerate()
                .for_each(|(at, node)| graph.set(at, node.0.clone(), node.1.clone()));
            let mut results = Vec::new();
            graph
                .gather(&Vec::from_iter(0..count), usize::MAX, |found| results.push(found.to_vec()))
                .unwrap();
            assert_eq!(results.len(), count);
            for (root, found) in results.into_iter().enumerate() {
                let mut reached = BTreeSet::from([root]);
                for _ in 0..count {
                    reached.extend(reached.clone().into_iter().flat_map(|node| &nodes[node].1));
                }
                let expected: BTreeSet<usize> =
                    reached.iter().flat_map(|&node| &nodes[node].0).copied().collect();
                assert_eq!(found, Vec::from_iter(expected));
            }
        }
    }

    #[test]
    fn a_chain_that_many_roots_share_is_walked_once() {
        let gather = |item_count| {
            let mut graph = Graph::new(1000);
            (0..1000).for_each(|at| graph.set(at, [at % item_count], at.checked_sub(1)));
            graph.gather(&[999; 1000], 10_000, |found| assert_eq!(found.len(), item_count))
        };
        assert!(gather(2).is_ok());
        assert!(gather(1000).is_err());
    }
}
