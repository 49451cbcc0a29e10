export const byId = (id) => document.getElementById(id);

/** Strings among the children become text, and never markup. */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;
