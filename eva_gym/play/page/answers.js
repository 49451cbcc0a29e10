// The answers: a button and a key for each, or a search box if there are many.

import { byId, element } from "./elements.js";

const DIGITS = [..."1234567890"];
const MOST_LISTED = 100;

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

export class Answers {
  open = false;
  search = byId("search");

  /** `answer(number, event)` gets the class's number, or null if the task has no classes. */
  constructor(classes, answer) {
    this.answer = answer;
    this.choices = classes.map((name, number) => ({ name, number, plain: plain(name) }));
    if (!classes.length) this.choices = [{ name: "It is here", number: null, plain: "" }];
    this.searched = classes.length > DIGITS.length;
    if (this.searched) this.useSearchBox();
    else this.useKeys();
  }

  useSearchBox() {
    this.search.hidden = false;
    byId("choices").classList.add("searched");
    byId("answer-keys").textContent = "In the search box, Enter takes the first match.";
    this.search.addEventListener("input", () => this.list());
    this.search.addEventListener("keydown", (event) => {
      const [first] = this.matches();
      const isMeant = event.key === "Enter" && !event.isComposing && this.search.value.trim();
      if (isMeant && first) this.answer(first.number, event);
    });
  }

  /** A class named 7 gets the key 7. Otherwise the keys number the buttons in order. */
  useKeys() {
    const ownKeys = this.choices.map(({ name }) => name.toLowerCase());
    const areDistinct = new Set(ownKeys).size === ownKeys.length;
    const fit = areDistinct && ownKeys.every((key) => /^[a-z\d]$/.test(key));
    this.choices.forEach((choice, number) => {
      choice.key = fit ? ownKeys[number] : DIGITS[number];
    });
    byId("answer-keys").textContent = "To answer, press the key on a button.";
    addEventListener("keydown", (event) => {
      const choice = this.choices.find(({ key }) => key === event.key.toLowerCase());
      const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
      if (choice && this.open && !event.repeat && !isShortcut) this.answer(choice.number, event);
    });
  }

  /** List an exact match first, then names that start with the text, then those containing it. */
  matches() {
    const text = plain(this.search.value);
    const rank = (choice) => (choice.plain === text ? 0 : choice.plain.startsWith(text) ? 1 : 2);
    const found = this.choices.filter((choice) => choice.plain.includes(text));
    return found.sort((first, second) => rank(first) - rank(second));
  }

  list() {
    const buttons = this.matches().slice(0, MOST_LISTED).map(({ name, number, key }) => {
      const button = element("button", element("bdi", name));
      if (key && key !== name.toLowerCase()) button.prepend(element("kbd", key));
      button.disabled = !this.open;
      button.addEventListener("click", (event) => this.answer(number, event));
      return button;
    });
    byId("choices").replaceChildren(...(buttons.length ? buttons : ["No class has that name."]));
  }

  /** Clear the search, and say whether an answer is allowed now. */
  reset(open) {
    Object.assign(this.search, { value: "", disabled: !open });
    this.open = open;
    this.list();
  }
}
