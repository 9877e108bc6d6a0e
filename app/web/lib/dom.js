// Builds elements. A string only ever becomes a text node or an attribute, never markup.

const isPresent = (value) => value !== null && value !== undefined && value !== false;
const nodesOf = (children) => children.flat(Infinity).filter(isPresent);

function build(element, classes, content) {
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...nodesOf(content));
  return element;
}

/** As in `h("a.button", { href }, "Text")`. Children may be nested lists, null or false. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, content);
}

/** The same for a part of a drawing. */
export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

/** Replace what an element holds. */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
}
