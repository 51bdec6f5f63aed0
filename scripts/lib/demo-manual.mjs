// Renders README.md, and every file that its links lead to, as pages beside the demo.
import { cpSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Marked } from 'marked';
import { gfmHeadingId } from 'marked-gfm-heading-id';
import { root } from './process.mjs';

/** @param {string} file Its path in the project. */
const pageOf = (file) => `${file.replace(/\.md$/, '')}.html`;

/** @param {string} site The demo's folder. The pages go in its `manual/`, laid out as their sources are. */
export function buildManual(site) {
  const template = readFileSync(path.join(root, 'demo', 'manual.html'), 'utf8');
  const files = new Set(['README.md']);
  for (const file of files) {
    /** @param {import('marked').Token} token */
    const walkTokens = (token) => {
      if (token.type !== 'link' && token.type !== 'image') return;
      const [, relative, fragment] = /^([^#]*)(.*)/.exec(token.href) ?? [];
      const target = path.posix.join(path.posix.dirname(file), relative);
      if (!statSync(path.join(root, target), { throwIfNoEntry: false })?.isFile()) return;
      if (token.type === 'image') {
        cpSync(path.join(root, target), path.join(site, 'manual', target));
      } else {
        files.add(target);
        token.href = pageOf(relative) + fragment;
      }
    };
    const text = readFileSync(path.join(root, file), 'utf8');
    const markdown = file.endsWith('.md') ? text : `# ${file}\n\n~~~~\n${text}\n~~~~`;
    const body = new Marked(gfmHeadingId(), { walkTokens }).parse(markdown, { async: false });
    const page = path.join(site, 'manual', pageOf(file));
    /** @type {Record<string, string>} */
    const parts = {
      body,
      title: /<h1.*/.exec(body)?.[0].replace(/<.*?>/g, '') ?? file,
      site: path.relative(path.dirname(page), site),
    };
    mkdirSync(path.dirname(page), { recursive: true });
    writeFileSync(
      page,
      template.replace(/{{(\w+)}}/g, (_, name) => parts[name]),
    );
  }
}
