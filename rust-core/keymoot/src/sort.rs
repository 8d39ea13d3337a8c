use std::collections::BinaryHeap;

/// A stable sort. The standard library's adds 2 to 4 KB of gzipped WASM for each type that it sorts.
pub fn sorted_by_key<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let order: BinaryHeap<(K, usize)> = items.iter().map(key).zip(0..).collect();
    let mut items: Vec<Option<T>> = items.into_iter().map(Some).collect();
    order.into_sorted_vec().into_iter().filter_map(|(_, i)| items[i].take()).collect()
}
