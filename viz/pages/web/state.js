// Where the student is in the lesson, and what has happened by then.

import { data, range, sum } from "#dom";
import { contributionOf, leafCount, root, usesOf } from "#graph";
import { nameIn, topScreen } from "#screens";
import { timelineOf } from "#timeline";

export const state = {
  timeline: timelineOf(Number.isInteger(data.by)),
  at: 0,
  screen: topScreen, // that of the moment, unless the student is looking around
  chosen: [],
  route: new Set(), // edges to light as a path
  by: data.by ?? 0, // the input of forward mode
  weights: new Set(data.weights.length ? data.weights : range(0, leafCount)),
  actions: {}, // what the panels can ask for
};

export const now = () => state.timeline.moments[state.at];
export const nameOf = node => nameIn(state.screen, node);
export const partialOf = (top, bottom) => `∂${nameOf(top)}/∂${nameOf(bottom)}`;

/** The uses that have reported to a node by the moment `at`, those that have not, and the total so far. */
export function received(node, at = state.at) {
  const { edgeAt, seedAt, isForwardMode } = state.timeline;
  if (isForwardMode || at < seedAt) return { done: [], waiting: usesOf(node), total: undefined };
  const done = usesOf(node).filter(edge => edgeAt[edge] <= at);
  const total = node === root ? 1 : done.length ? sum(done.map(contributionOf)) : undefined;
  return { done, waiting: usesOf(node).filter(edge => edgeAt[edge] > at), total };
}
