// All text reaches the page through these, as text nodes and never as markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...nodesOf(children));
  return element;
}

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodesOf(children) {
  return children.flatMap((child) => {
    if (typeof child !== "string") return child ? [child] : [];
    const text = document.createTextNode("");
    text.textContent = child;
    return [text];
  });
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/**
 * Gives an element these children. It changes only what differs, so that focus,
 * selections and clicks under way survive a refresh.
 * @param {string} id
 * @param {...Child} children
 */
export function fill(id, ...children) {
  patch(find(id, HTMLElement), nodesOf(children));
}

/**
 * Names an element, so that it is known again at the next refresh, wherever it then belongs.
 * @template {HTMLElement} T
 * @param {string} name
 * @param {T} element
 * @returns {T}
 */
export function keyed(name, element) {
  element.dataset.key = name;
  return element;
}

/**
 * Gives a cell the label that it shows where the screen is too narrow for the heads of columns.
 * @type {(label: string, cell: HTMLElement) => HTMLElement}
 */
export function labelled(label, cell) {
  cell.dataset.label = label;
  return cell;
}

/** @type {(node: Node) => string | undefined} */
const keyOf = (node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/** @type {(parent: Node, wanted: Node[]) => void} */
function patch(parent, wanted) {
  const present = [...parent.childNodes];
  const hasFocus = present.some((node) => keyOf(node) !== undefined && node.contains(document.activeElement));
  const ordered = hasFocus ? inPresentOrder(present, wanted) : wanted;
  present.slice(ordered.length).forEach((node) => node.remove());
  ordered.forEach((fresh, i) => {
    const old = present[i];
    if (!old) {
      parent.appendChild(fresh);
    } else if (old === fresh) {
      if (old instanceof HTMLElement) old.classList.add("gone");
    } else if (old instanceof HTMLElement && fresh instanceof HTMLElement && old.tagName === fresh.tagName) {
      copyAttributes(fresh, old);
      patch(old, [...fresh.childNodes]);
    } else if (!old.isEqualNode(fresh)) {
      old.replaceWith(fresh);
    }
  });
}

/**
 * Nothing moves under the keyboard's focus: while that is among them, rows keep their places even
 * if they have gone, and a few new ones come at the end.
 * @type {(present: Node[], wanted: Node[]) => Node[]}
 */
function inPresentOrder(present, wanted) {
  const kept = present.map((old) => wanted.find((fresh) => keyOf(fresh) === keyOf(old)) ?? old);
  const added = wanted.filter((fresh) => keyOf(fresh) !== undefined && !kept.includes(fresh));
  return [...kept, ...added].slice(0, Math.max(kept.length, 2 * wanted.length));
}

/**
 * @param {HTMLElement} from
 * @param {HTMLElement} to
 */
function copyAttributes(from, to) {
  to.getAttributeNames().filter((name) => !from.hasAttribute(name)).forEach((name) => to.removeAttribute(name));
  for (const { name, value } of from.attributes) {
    if (to.getAttribute(name) === value) continue;
    if (name === "style") to.style.cssText = value; // the content policy forbids the attribute
    else to.setAttribute(name, value);
  }
}

/**
 * Hears of clicks on the buttons within an element, however often they are redrawn.
 * @param {string} id
 * @param {(value: string) => void} act
 */
export function onButton(id, act) {
  find(id, HTMLElement).addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement) act(target.value);
  });
}

/**
 * @param {string} label
 * @param {string} value what onButton hears
 * @returns {HTMLButtonElement}
 */
export function button(label, value) {
  return Object.assign(make("button", "", label), { type: "button", value });
}
