import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import nodePath from 'node:path';

export const isFileUrl = (url: unknown): url is string =>
  typeof url === 'string' && /^file:\//i.test(url);

/** What does not spell UTF-8 is no escape, as in `100%data`. */
function decodeEscapes(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => {
    const bytes = Buffer.from(escapes.replaceAll('%', ''), 'hex');
    return isUtf8(bytes) ? bytes.toString() : escapes;
  });
}

/**
 * The absolute path that a `file:` URL names. For tfjs-node, whatever follows `file://` is a path as
 * it stands, which may be relative. A true URL has escapes too, and a slash before a drive letter.
 *
 * @param path The platform's rules for paths.
 */
export function pathOfUrl(url: string, path: nodePath.PlatformPath = nodePath): string {
  let text = url.replace(/^file:(\/\/(localhost(?=\/))?)?/i, '');
  if (path.sep === '\\') text = text.replace(/^\/(?=[a-z](:|%3A))/i, '');
  // A name that only looks escaped is told by its being there.
  const [upToEscapedName] = /^.*?%[\da-f]{2}[^/\\]*/i.exec(text) ?? [];
  const isEscaped = upToEscapedName !== undefined && !existsSync(upToEscapedName);
  return path.resolve(isEscaped ? decodeEscapes(text) : text);
}
