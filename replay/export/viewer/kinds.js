// What is known of a frame, and how that is said and coloured.

/** The numbers of FrameKind in flame_stacks.hpp. */
export const Kind = {
  recorded: 0,
  stitched: 1,
  inferred: 2,
  wrongRecorded: 3,
  wrongStitched: 4,
  wrongInferred: 5,
  missing: 6,
  plain: 7,
  gap: 8,
  cut: 9,
};

/** @typedef {Record<string, string>} Colours By the name of a tone. */

/** By kind. A kind without `legend` shares the entry of another, or needs none. */
export const kindTraits = [
  {tone: 'recorded', words: 'recorded in the sample', legend: 'recorded'},
  {tone: 'stitched', words: 'stitched from an earlier ring', legend: 'stitched'},
  {tone: 'inferred', words: 'inferred', legend: 'inferred'},
  {tone: 'wrong', words: 'wrong, recorded in the sample', legend: 'wrong'},
  {tone: 'wrong', words: 'wrong, stitched from an earlier ring', legend: 'wrong'},
  {tone: 'wrong', words: 'wrong, inferred', legend: 'wrong'},
  {tone: 'missing', words: 'missing from the answer', legend: 'missing'},
  {tone: 'plain', words: '', legend: ''},
  {tone: 'gap', words: 'no function, but any number of unknown calls', legend: 'unknown calls'},
  {tone: 'gap', words: 'no function, but the unknown calls from the root', legend: 'unknown calls'},
];

/** @param {number} kind */
export function isWrong(kind) {
  return kindTraits[kind].tone === 'wrong';
}

/** @param {number} kind */
export function isMark(kind) {
  return kind === Kind.gap || kind === Kind.cut;
}
