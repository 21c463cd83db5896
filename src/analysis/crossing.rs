//! Answers every combination of some choices, and gathers those with the same answer into a few blocks.
//!
//! Each combination lies in exactly one block.

use std::collections::BTreeMap;

/// For each column, the positions of the choices that it takes in. It stands for all their combinations.
pub(super) type Block = Vec<Vec<usize>>;

/// `sizes` counts each column's choices. Earlier columns are widened first.
pub(super) fn cross<A: Ord, E>(
    sizes: &[usize],
    mut answer: impl FnMut(&[usize]) -> Result<A, E>,
) -> Result<Vec<(A, Block)>, E> {
    let mut blocks: Vec<(A, Block)> = Vec::new();
    for number in 0..sizes.iter().product::<usize>() {
        let digit = |rest: &mut usize, size: &usize| Some(std::mem::replace(rest, *rest / size) % size);
        let choices: Vec<usize> = sizes.iter().scan(number, digit).collect();
        blocks.push((answer(&choices)?, choices.into_iter().map(|choice| vec![choice]).collect()));
    }
    Ok((0..sizes.len()).fold(blocks, widen))
}

/// Joins the blocks that differ in `column` alone.
fn widen<A: Ord>(blocks: Vec<(A, Block)>, column: usize) -> Vec<(A, Block)> {
    let mut joined: BTreeMap<(A, Block), Vec<usize>> = BTreeMap::new();
    for (answer, mut block) in blocks {
        let choices = std::mem::take(&mut block[column]);
        joined.entry((answer, block)).or_default().extend(choices);
    }
    let restore = |((answer, mut block), mut choices): ((A, Block), Vec<usize>)| {
        choices.sort_unstable();
        block[column] = choices;
        (answer, block)
    };
    joined.into_iter().map(restore).collect()
}

#[cfg(test)]
mod tests {
    use super::cross;

    #[test]
    fn each_combination_lies_in_one_block_which_has_its_answer() {
        let answer = |choices: &[usize]| if choices[0] == 1 { 9 } else { choices[1] * choices[2] % 3 };
        let blocks = cross(&[3, 4, 5], |choices| Ok::<_, ()>(answer(choices))).unwrap();
        assert!(blocks.contains(&(9, vec![vec![1], vec![0, 1, 2, 3], vec![0, 1, 2, 3, 4]])));
        for choices in (0..60).map(|number| [number % 3, number % 4, number % 5]) {
            let holding = blocks
                .iter()
                .filter(|(_, block)| block.iter().zip(&choices).all(|(some, one)| some.contains(one)));
            assert_eq!(holding.map(|(found, _)| *found).collect::<Vec<_>>(), [answer(&choices)]);
        }
    }
}
