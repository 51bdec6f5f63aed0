import assert from 'node:assert/strict';
import { it } from 'node:test';

/** Each panel's cells, as their values and letters. */
const readDiagram = ({ page }) =>
  page.$$eval('#explore-diagram .panel', (panels) =>
    panels.map((panel) =>
      [...panel.querySelectorAll('.cell')].map((cell) => ({
        value: Number(cell.textContent),
        letter: cell.dataset.letter,
      })),
    ),
  );

const litLetters = ({ page }) =>
  page.$$eval('.cell:not(.faded)', (cells) => cells.map((cell) => cell.dataset.letter).join(''));

const lettersOf = (cells) => cells.map(({ letter }) => letter).join('');

export function testExplore(open) {
  it('draws the four steps, each cell marked by the output that it adds to', async () => {
    const demo = open();
    await demo.choose('explore', 'sum', '2, 3, 2', [0, 2]);
    await demo.page.click('#explore-keep');
    assert.deepEqual(await demo.texts('#explore-diagram .caption code'), [
      '[2, 3, 2]',
      '[3, 2, 2]',
      '[3, 4]',
      '[3]',
      '[1, 3, 1]',
    ]);
    const panels = await readDiagram(demo);
    const grouped = 'aaaabbbbcccc';
    assert.deepEqual(panels.map(lettersOf), ['aabbccaabbcc', grouped, grouped, 'abc', 'abc']);
    for (const { value, letter } of panels[4]) {
      const terms = panels[0].filter((cell) => cell.letter === letter);
      assert.equal(
        value,
        terms.reduce((sum, term) => sum + term.value, 0),
      );
    }
    assert.match(await demo.text('#explore-code'), /tf\.sum\(x, \[0, 2\], true\)/);
    assert.deepEqual(JSON.parse(await demo.text('#explore-plan')).steps[0].permutation, [1, 0, 2]);

    await demo.page.select('#explore-follow', '1');
    assert.equal(await litLetters(demo), 'b'.repeat(4 + 4 + 4 + 1 + 1));
    await demo.page.click('#explore-keep');
  });

  it('goes on following an output while the op and the shape change', async () => {
    const demo = open();
    await demo.choose('explore', 'sum', '3, 4', [0]);
    await demo.page.select('#explore-follow', '3');
    await demo.page.mouse.move(0, 0);
    await demo.page.select('#explore-op', 'max');
    assert.match(await litLetters(demo), /^d+$/);
    await demo.enter('#explore-shape', '3, 1');
    assert.match(await litLetters(demo), /^a+$/);
    await demo.enter('#explore-shape', '3, 10');
    assert.match(await litLetters(demo), /^d+$/);
    assert.equal(await demo.text('#explore-follow :checked'), 'd');
  });

  it('follows the output of a tapped cell, until it is tapped again', async () => {
    const demo = open();
    await demo.choose('explore', 'sum', '2, 3', [0]);
    for (const [lit, name] of [
      [/^c+$/, 'c'],
      [/^abcabc/, 'all'],
    ]) {
      await demo.page.tap('.cell[data-letter=c]');
      await demo.waitFor('#explore-follow :checked', new RegExp(`^${name}$`));
      assert.match(await litLetters(demo), lit);
    }
  });

  it('runs every op, and gives an index op one axis and no keepDims', async () => {
    const demo = open();
    for (const op of await demo.texts('#explore-op option')) {
      await demo.choose('explore', op, '3, 4', [0]);
      assert.match(await demo.text('#explore-status'), new RegExp(`^4 outputs.* ${op} of 3 `));
      assert.ok((await readDiagram(demo))[4].every(({ value }) => Number.isFinite(value)));
    }
    await demo.choose('explore', 'sum', '3, 4', [0, 1]);
    await demo.page.select('#explore-op', 'argMax');
    assert.match(await demo.text('#explore-code'), /tf\.argMax\(x, 1\);/);
  });

  it('reads shapes as people type them, and plans a large one while drawing it small', async () => {
    const demo = open();
    await demo.choose('explore', 'mean', '1', [0]);
    const spellings = [
      '8, 56, 56',
      '[8,56,56]',
      '8x56x56',
      '8×56 × 56',
      ' 8 56  56 ',
      '(8,56,56,)',
    ];
    for (const typed of spellings) {
      await demo.enter('#explore-shape', '1e3');
      assert.equal(await demo.text('.full-shape'), 'stands for [1000]');
      await demo.enter('#explore-shape', typed);
      assert.equal(await demo.text('.full-shape'), 'stands for [8, 56, 56]', typed);
    }
    assert.match(await demo.text('#explore-status'), /miniature, as \[3, 3, 3\]/);
    await demo.choose('explore', 'mean', '8, 56, 56', [0]);
    const captions = await demo.texts('.caption code');
    assert.deepEqual(captions, ['[3, 3, 3]', '[3, 3, 3]', '[9, 3]', '[9]', '[3, 3]']);
    for (const typed of ['1E6', '1e+6', '1.0e6', '10E5']) {
      await demo.enter('#explore-shape', `2X${typed}`);
      assert.equal(await demo.text('#explore-shape-problem'), '');
      assert.equal(await demo.text('.full-shape'), 'stands for [2, 1000000]', typed);
    }
  });

  it('puts a message beside a bad shape, or an empty choice of axes', async () => {
    const demo = open();
    const messages = {
      '': /Type a shape/,
      '8, -2': /“-2” is not a whole number/,
      '8, 0': /“0” is not a whole number from 1/,
      '2.5 3': /“2.5”/,
      '8,,2': /missing/,
      '2, x': /“x” is not/,
      'x, 2': /“x” is not/,
      '2, max': /“max” is not/,
      '2 x -3': /“-3” is not/,
      '1.25e1': /“1.25e1” is not/,
      '1,000,000': /^Commas .* write 1000000, not 1,000,000\.$/,
      '1,024': /^Commas .* write 1024, not 1,024\.$/,
      '[3, 12,050]': /write 12050, not 12,050/,
      '1 000': /^Spaces .* write 1000, not 1 000\.$/,
      '8 x 2\u202f048': /^Spaces .* write 2048, not 2\s048/,
      '8, 056': /“056” is not/,
      '1 1 1 1 1 1 1': /7 axes; the limit here is 6/,
      '65536 x 65536': /limit here is 2,147,483,647/,
      '1e999': /Too large/,
      '<b>8</b>': /“<b>8<\/b>”/,
    };
    for (const [typed, message] of Object.entries(messages)) {
      await demo.enter('#explore-shape', typed);
      assert.match(await demo.text('#explore-shape-problem'), message);
      assert.ok(await demo.page.$('#explore-shape[aria-invalid=true]'));
    }
    await demo.choose('explore', 'sum', '2, 3', []);
    assert.equal(await demo.text('#explore-shape-problem'), '');
    assert.match(await demo.text('#explore-axes-problem'), /at least one axis/);
  });

  it('works by keyboard', async () => {
    const demo = open();
    const { keyboard } = demo.page;
    await demo.choose('explore', 'max', '5, 5', [1]);
    await demo.page.focus('#explore-op');
    await keyboard.press('Tab');
    await keyboard.type('2x6\n');
    await keyboard.press('Tab');
    await keyboard.press(' ');
    assert.match(await demo.text('#explore-code'), /\[2, 6\].*tf\.max\(x, \[0, 1\]/s);
  });

  it('says that a product overflowed, and why columns are wide or narrow', async () => {
    const demo = open();
    await demo.choose('explore', 'prod', '8, 8', [0, 1]);
    assert.match(await demo.text('#explore-status'), /most that a float32 holds/);
    assert.equal((await demo.texts('.cell')).at(-1), 'overflow');
    await demo.choose('explore', 'sum', '2, 3, 4', [1]);
    assert.doesNotMatch(await demo.text('#explore-status'), /float32/);
    assert.match(await demo.text('#explore-loop-text'), /4 counts as wide here: with 3 values/);
    await demo.choose('explore', 'sum', '8, 56, 56, 64', [1, 2]);
    assert.match(await demo.text('#explore-loop-text'), /64 counts as narrow here: with 3,136 v/);
  });

  it('keeps numbers whole and results level with their rows, down to large text on a phone', async () => {
    const demo = open();
    const { page } = demo;
    await page.click('details summary');
    const check = async (screen) => {
      for (const [op, shape, axes] of [
        ['std', '3, 8', [0]],
        ['prod', '8, 8', [0]],
        ['sum', '8, 8', [1]],
        ['prod', '8, 8', [0, 1]],
        ['sum', '4, 4, 4', [1]],
        ['mean', '3, 4, 5', [1, 2]],
        ['logSumExp', '64, 1, 64', [1]],
        ['variance', '2, 2, 2, 2, 2, 2', [5]],
        ['prod', '100, 100, 10, 10, 10, 200', [0, 2]],
      ]) {
        const label = `${op} of ${shape} at ${screen}`;
        await demo.choose('explore', op, shape, axes);
        assert.deepEqual(await demo.wrappedNumbers(), [], label);
        assert.deepEqual(await demo.overflowing(), [], label);
        const [rows, results] = await page.$$eval('.pair .panel', (panels) =>
          panels.map((panel) =>
            [...panel.querySelectorAll('.cell:first-child')].map(
              (cell) => `${cell.dataset.letter} at ${cell.getBoundingClientRect().top}`,
            ),
          ),
        );
        assert.deepEqual(results, rows, label);
      }
    };
    for (const [width, text] of [
      [360, '175%'],
      [360, '100%'],
      [768, '100%'],
      [1280, '100%'],
    ]) {
      await demo.sized(width, 800, text, () => check(`${width} and ${text}`));
    }
  });
}
