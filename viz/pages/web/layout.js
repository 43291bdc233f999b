// Where the boxes and links of a screen go: in ranks along the flow, each ordered to keep its links short.

import { range, sum } from "#dom";

const SWEEPS = 6;

/** `sizes` has each box's [width, height]. The flow is downwards if `isUpright`, and else to the right. */
export function layOut(sizes, links, isUpright) {
  const [along, across] = isUpright ? [1, 0] : [0, 1];
  const items = sizes.map(size => ({ size, rank: 0, near: [] }));
  for (const { from, to } of links) items[to].rank = Math.max(items[to].rank, items[from].rank + 1);
  items.forEach((item, index) => {
    const takers = links.filter(({ from }) => from === index).map(({ to }) => items[to].rank);
    if (takers.length && !links.some(({ to }) => to === index)) item.rank = Math.min(...takers) - 1;
  });

  // A link keeps a small place in each rank that it crosses, so that it goes round the boxes.
  const routes = links.map(({ from, to }) => {
    const between = range(items[from].rank + 1, items[to].rank).map(rank => ({ size: [4, 4], rank, near: [] }));
    const route = [items[from], ...between, items[to]];
    route.slice(1).forEach((item, i) => route[i].near.push(item) && item.near.push(route[i]));
    items.push(...between);
    return route;
  });
  const ranks = range(0, Math.max(...items.map(item => item.rank)) + 1).map(rank =>
    items.filter(item => item.rank === rank),
  );
  ranks.forEach(
    rank =>
      rank.forEach((item, i) => {
        item.wish = i * 100;
      }) ?? settle(rank, across),
  );
  for (const sweep of range(0, SWEEPS)) {
    for (const rank of sweep % 2 ? ranks : ranks.toReversed()) {
      for (const item of rank)
        item.wish = item.near.length ? sum(item.near.map(other => other.offset)) / item.near.length : item.offset;
      settle(
        rank.sort((a, b) => a.wish - b.wish),
        across,
      );
    }
  }

  const least = Math.min(...items.map(item => item.offset - item.size[across] / 2));
  const gap = isUpright ? 64 : 100;
  let start = 0;
  for (const rank of ranks) {
    const depth = Math.max(0, ...rank.map(item => item.size[along]));
    for (const item of rank) Object.assign(item, { start, depth, offset: item.offset - least });
    start += depth + gap;
  }
  const point = (a, b) => (isUpright ? [b, a] : [a, b]);
  const centre = item => item.start + item.depth / 2;
  return {
    size: point(start - gap, Math.max(...items.map(item => item.offset + item.size[across] / 2))),
    boxes: sizes.map((size, i) => [...point(centre(items[i]), items[i].offset), ...size]),
    links: routes.map((route, index) => {
      const twin = links.findIndex(other => other.from === links[index].from && other.to === links[index].to);
      const shift = links.some(
        (other, i) => i !== index && other.from === links[index].from && other.to === links[index].to,
      )
        ? twin === index
          ? -14
          : 14
        : 0;
      const pieces = route.slice(1).map((to, i) => {
        const [from, middle] = [route[i], to.start - gap / 2];
        const [a, b] = [from.offset + shift, to.offset + shift];
        const end = centre(to) - to.size[along] / 2;
        return `L${point(from.start + from.depth, a)}C${point(middle, a)} ${point(middle, b)} ${point(to.start - 6, b)}L${point(end, b)}`;
      });
      const [first, second] = route;
      const label = point(second.start - gap / 2, (first.offset + second.offset) / 2 + shift);
      return {
        path: `M${point(centre(first) + first.size[along] / 2, first.offset + shift)}${pieces.join("")}`,
        label,
      };
    }),
  };
}

/** Put the items of a rank as near to their wishes as they can be without touching. */
function settle(rank, across) {
  let edge = -Infinity;
  for (const item of rank) {
    item.offset = Math.max(item.wish, edge + item.size[across] / 2);
    edge = item.offset + item.size[across] / 2 + 20;
  }
  const drift = sum(rank.map(item => item.offset - item.wish)) / rank.length;
  for (const item of rank) item.offset -= drift;
}
