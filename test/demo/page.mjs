// What a visitor does to the demo's page, and reads from it.
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MILLISECONDS = 120_000;
const DESKTOP = { width: 1280, height: 800 };

/** Polls until `check` gives something true, and returns that. */
export async function eventually(check, describe) {
  for (const deadline = Date.now() + PATIENCE_MILLISECONDS; Date.now() < deadline; ) {
    const result = await check();
    if (result) return result;
    await sleep(50);
  }
  throw new Error(`gave up waiting: ${await describe()}`);
}

export class DemoPage {
  /** Uncaught errors, and whatever was logged as an error. */
  errors = [];
  requests = [];

  /** @param ready What Explore says once the page is as far as it will get. */
  static async open(browser, url, ready = /outputs/) {
    const demo = new DemoPage();
    const page = await browser.newPage();
    demo.page = page;
    page.on('pageerror', (error) => demo.errors.push(error.message));
    page.on('console', (line) => line.type() === 'error' && demo.errors.push(line.text()));
    page.on('request', (request) => demo.requests.push(request.url()));
    await page.setViewport(DESKTOP);
    await page.goto(url, { timeout: PATIENCE_MILLISECONDS, waitUntil: 'domcontentloaded' });
    await demo.waitFor('#explore-status', ready);
    // A late font would move whatever is about to be clicked.
    await page.evaluate(async () => {
      for (const font of document.fonts) await font.load();
    });
    return demo;
  }

  text(selector) {
    return this.page.$eval(selector, (found) => found.textContent);
  }

  texts(selector) {
    return this.page.$$eval(selector, (all) => all.map((found) => found.textContent));
  }

  async waitFor(selector, pattern) {
    const matching = async () => pattern.exec(await this.text(selector))?.input;
    return eventually(matching, async () => `${selector} says "${await this.text(selector)}"`);
  }

  /**
   * Clicks `button`, and runs `act` in the page the moment that `selector` says `text`, before the
   * page can move on. Polling would miss a passing status on a busy machine.
   */
  async clickAndCatch(button, selector, text, act) {
    const caught = await this.page.evaluateHandle(`(() => {
      const watched = document.querySelector(${JSON.stringify(selector)});
      const caught = {};
      new MutationObserver((_, observer) => {
        if (watched.textContent !== ${JSON.stringify(text)}) return;
        observer.disconnect();
        caught.result = (${act})((id) => document.getElementById(id));
      }).observe(watched, { childList: true });
      return caught;
    })()`);
    await this.page.click(button);
    return eventually(
      () => caught.evaluate(({ result }) => result),
      async () => `${selector} says "${await this.text(selector)}"`,
    );
  }

  /** Presses the button with this text. */
  async press(group, text) {
    const index = (await this.texts(`${group} button`)).indexOf(text);
    await this.page.focus(`${group} button:nth-child(${index + 1})`);
    await this.page.keyboard.press('Enter');
  }

  /** The numbers on the page that lie on more than one line. */
  wrappedNumbers() {
    return this.page.evaluate(() => {
      const wrapped = [];
      const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
      while (texts.nextNode()) {
        const node = texts.currentNode;
        for (const { 0: number, index } of node.data.matchAll(/\d+([.,]\d+)*(e[-−+]?\d+)?/g)) {
          const range = new Range();
          range.setStart(node, index);
          range.setEnd(node, index + number.length);
          const boxes = [...range.getClientRects()].filter(({ width }) => width > 0);
          if (boxes.some(({ top }) => top > boxes[0].top + 2)) wrapped.push(number);
        }
      }
      return wrapped;
    });
  }

  /** Runs `act` in a window of this size, with text of this size. */
  async sized(width, height, textSize, act) {
    const resize = async (viewport, fontSize) => {
      await this.page.setViewport(viewport);
      await this.page.$eval(
        'html',
        (html, fontSize) => void Object.assign(html.style, { fontSize }),
        fontSize,
      );
    };
    await resize({ width, height }, textSize);
    await act().finally(() => resize(DESKTOP, ''));
  }

  /** The elements that stick out of their card, or out of the window. */
  overflowing() {
    return this.page.evaluate(() =>
      [...document.querySelectorAll('body *:not(svg *)')]
        .filter((found) => {
          const bound = found.parentElement.closest('.card, body').getBoundingClientRect();
          const { right, width } = found.getBoundingClientRect();
          return width > 0 && right > bound.right && !found.closest('.track, pre');
        })
        .map((found) => found.cloneNode().outerHTML),
    );
  }

  /** An element's place in the window. */
  box(selector) {
    return this.page.$eval(selector, (found) => found.getBoundingClientRect().toJSON());
  }

  async reveal(selector, block = 'center') {
    await this.page.$eval(selector, (found, block) => found.scrollIntoView({ block }), block);
    return this.box(selector);
  }

  focused() {
    return this.page.evaluate(() => document.activeElement.id);
  }

  /** Replaces a field's text, as pasting does. */
  async enter(selector, text) {
    await this.page.$eval(
      selector,
      (field, text) => {
        field.value = text;
        field.dispatchEvent(new Event('input', { bubbles: true }));
      },
      text,
    );
  }

  /** Fills in the form of the section `explore` or `race`. */
  async choose(section, op, shape, axes) {
    if (section === 'race') await this.page.click('#race-of-reduction');
    await this.page.select(`#${section}-op`, op);
    await this.enter(`#${section}-shape`, shape);
    await this.page.$$eval(
      `#${section}-axes input`,
      (boxes, axes) => {
        for (const [axis, box] of boxes.entries()) {
          if (box.checked !== axes.includes(axis)) box.click();
        }
      },
      axes,
    );
  }

  /** Runs a race to its end, and gives what each backend's row says of its accuracy. */
  async race(op, shape, axes, values = 'uniform') {
    await this.choose('race', op, shape, axes);
    await this.page.select('#race-values', values);
    await this.page.click('#race-start');
    return this.endOfRace();
  }

  async endOfRace() {
    await this.waitFor('#race-status', /^(Lanefold is|There is|The race failed)/);
    return this.texts('#race-chart .accuracy');
  }
}
