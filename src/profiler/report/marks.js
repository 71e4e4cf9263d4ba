// What links the views: the chosen node and the search, as marks on the nodes of every tree.

/** What the views tell each other: "select" with the view that chose, "search", and "redraw" for a new size or theme. */
const listeners = { select: [], search: [], redraw: [] };
const announce = (what, value) => listeners[what].forEach((listener) => listener(value));

/** A node of `scopes` or a group, if there is a choice. */
let chosen;
let searchText = "";

/**
 * Sets `key` on every node: to "own" for a seed and all inside it, and to "related" for what holds one of those. The ops
 * that stand in for one are related too, and are returned: the op that it was fused into, or those that read a weight.
 */
function spreadMarks(key, isSeed) {
  const others = Object.values(trees).filter((tree) => tree !== scopes);
  const markDown = (tree) => {
    for (const node of tree) node[key] = isSeed(node) || node.parent?.[key] === "own" ? "own" : undefined;
  };
  others.forEach(markDown);
  markDown(scopes);
  // A group stands for its members alone, and not for whatever else is in their scopes.
  for (const node of others.flat()) {
    if (node[key] && node.origin && node.details) node.origin[key] = "own";
  }
  const isOwn = (node) => node[key] === "own";
  const readsOwnWeight = (node) => node.details?.inputs.some((row) => scopes[row]?.details?.kind === "variable" && isSeed(scopes[row]));
  const standIns = [...scopes.filter(isOwn).map((node) => scopes[node.details?.fusedInto]), ...scopes.filter(readsOwnWeight)]
    .filter((node) => node && !node[key]);
  for (const node of standIns) node[key] = "related";
  for (const tree of [scopes, ...others]) {
    for (let at = tree.length - 1; at > 0; at--) {
      const node = tree[at];
      if (node.origin && (node.details || node.origin[key] === "own")) node[key] ??= node.origin[key];
      if (node[key] && node.depth > 1) node.parent[key] ??= "related";
    }
  }
  return new Set(standIns);
}

/** Choosing the root, or nothing, clears the marks. */
function choose(node, source) {
  chosen = node?.depth > 0 ? originOf(node) : undefined;
  const standIns = spreadMarks("choice", (each) => each === chosen);
  for (const each of scopes) each.standsIn = standIns.has(each);
  announce("select", source);
}

const matchesSearch = (node) =>
  node.name.toLowerCase().includes(searchText) || (node.details?.type.toLowerCase().includes(searchText) ?? false);

function search(text) {
  searchText = text.trim().toLowerCase();
  for (const node of Object.values(trees).flat()) node.matches = searchText !== "" && node.depth > 0 && matchesSearch(node);
  // Only the tree looks into a group that matches: "main" would find every node by its call path.
  spreadMarks("finding", (node) => node.matches && scopeNamed.get(node.name) === node);
  announce("search");
}

/** "chosen", "related", or nothing. */
const markOf = (node) => (node.choice === "own" ? "chosen" : node.choice);
/** For views in which a node stands for itself alone, and not for what it holds. */
const isMarked = (node) => markOf(node) === "chosen" || Boolean(node.choice && originOf(node).standsIn);
const isFound = (node) => Boolean(node.finding || node.matches);
const markAttributes = (node) => ({ "data-name": node.name, "data-mark": markOf(node), "data-found": searchText ? isFound(node) : undefined });

function highlighted(text) {
  const at = searchText ? text.toLowerCase().indexOf(searchText) : -1;
  const end = at + searchText.length;
  return at < 0 ? [text] : [text.slice(0, at), html("mark", {}, text.slice(at, end)), text.slice(end)];
}

/** A name that chooses its node, if it has one. */
function linkTo(name) {
  const node = scopeNamed.get(name);
  const click = (event) => {
    event.preventDefault();
    choose(node, "link");
  };
  return node ? html("a", { class: "link", href: "#details", click }, name) : name;
}
