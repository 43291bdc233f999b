// The whole lesson as one sequence of moments, which goes into each box and out again.

import { nodeCount, edgesInto, sourceOf } from "#graph";
import { topScreen } from "#screens";

/** In forward mode the second pass goes forward too, a node at a time. Else it goes back, an edge at a time. */
export function timelineOf(isForwardMode) {
  const moments = [{ kind: "start", screen: topScreen }];
  const valueAt = new Int32Array(nodeCount);
  const tangentAt = new Int32Array(nodeCount);
  const edgeAt = new Int32Array(sourceOf.length);

  function visit(screen, pass) {
    for (const child of pass === "backward" ? screen.children.toReversed() : screen.children) {
      if (typeof child !== "number") {
        const entering = { kind: "enter", pass, screen, part: child };
        child[pass] = moments.push(entering) - 1;
        visit(child, pass);
        entering.end = moments.push({ kind: "leave", pass, screen, part: child }) - 1;
      } else if (pass === "backward") {
        for (const edge of edgesInto(child))
          edgeAt[edge] = moments.push({ kind: "edge", pass, screen, node: child, edge }) - 1;
      } else {
        (pass === "forward" ? valueAt : tangentAt)[child] = moments.push({ kind: pass, pass, screen, node: child }) - 1;
      }
    }
  }

  const second = isForwardMode ? "tangent" : "backward";
  visit(topScreen, "forward");
  const seedAt = moments.push({ kind: "seed", pass: second, screen: topScreen }) - 1;
  visit(topScreen, second);
  moments.push({ kind: "end", pass: second, screen: topScreen });
  if (!isForwardMode) moments.push({ kind: "update", pass: second, screen: topScreen });
  return { moments, valueAt, tangentAt, edgeAt, seedAt, isForwardMode };
}
