// The user's statements, with the sub-expression of one node lit.

import { byId, data, element, fill, range } from "#dom";
import { nodeCount } from "#graph";
import { contains } from "#screens";
import { state } from "#state";

const MOST_INDENT = 4; // the pane is narrow

const covers = ([, firstLine, start, lastLine, stop], line, column) =>
  (firstLine < line || (firstLine === line && start <= column)) &&
  (line < lastLine || (line === lastLine && column < stop));
const sizeOf = ([, firstLine, start, lastLine, stop]) => (lastLine - firstLine) * 1000 + stop - start;
const smallestFirst = [...data.sites.keys()]
  .filter(site => data.sites[site].length > 1)
  .sort((a, b) => sizeOf(data.sites[a]) - sizeOf(data.sites[b]));

/** Each line as runs of characters that belong to the same innermost expression. */
const codeRuns = data.lines.map(([, , words], line) => {
  const runs = [];
  [...words].forEach((character, column) => {
    if (column >= MOST_INDENT && column < words.search(/\S/)) return;
    const site = smallestFirst.find(each => covers(data.sites[each], line, column));
    if (!runs.length || runs.at(-1).site !== site) runs.push({ site, column, words: "" });
    runs.at(-1).words += character;
  });
  return runs;
});

function chooseSite(site) {
  const made = range(0, nodeCount).filter(node => data.siteOf[node] === site);
  state.actions.show(made.find(node => contains(state.screen, node)) ?? made[0]);
}

export function showCode(node) {
  const lit = data.sites[data.siteOf[node]] ?? [];
  byId("code").hidden = !data.lines.length;
  fill(
    "code",
    data.lines.map(([file, number], line) => [
      file !== (data.lines[line - 1]?.[0] ?? "") && element("div", { class: "quiet" }, file),
      element(
        "div",
        {},
        element("span", { class: "quiet" }, `${String(number).padStart(4)} `),
        codeRuns[line].map(({ site, column, words }) =>
          element(
            covers(lit, line, column) ? "mark" : "span",
            site === undefined ? {} : { "data-site": site, onclick: () => chooseSite(site) },
            words,
          ),
        ),
      ),
    ]),
  );
  const mark = byId("code").querySelector("mark");
  if (mark) byId("code").scrollTop = mark.offsetTop - byId("code").clientHeight / 3;
}
