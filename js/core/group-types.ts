// Which options `groupBy` takes, and the types of its results and keys.
import type { Key } from './key-map.js';
import type { KeyColumn } from './keys.js';
import type { OrderOp } from './quantiles.js';
import type { Gaps, ReducedType, ReduceOptions, SummaryOp } from './reduce-types.js';
import type { BigDType, DTypeOf, Input, Result } from './types.js';

export type GroupOp = SummaryOp | OrderOp | 'count';

export interface GroupOptions<Op extends GroupOp = GroupOp, Where = Input>
  extends Pick<ReduceOptions<Op, undefined, Where>, 'where' | 'correction' | 'q' | 'method'> {}

/** With ids, any group may be empty. */
export type ByIds<Op extends GroupOp, X> = Result<ReducedType<Op, DTypeOf<X>, undefined, true>>;
export type ByKeys<Op extends GroupOp, X, Where> = Result<
  ReducedType<Op, DTypeOf<X>, undefined, Gaps<X, Where>>
>;

/** A literal key stands for others of its kind, and a bool's is a boolean. */
// biome-ignore format: one case a line.
type KindOf<K> =
  K extends string ? string
  : K extends number ? number
  : K extends bigint ? bigint
  : K extends boolean ? boolean
  : Extract<K, Date>;
type KeyOfDType<D> = D extends BigDType ? bigint : D extends 'bool' ? boolean : number;
// biome-ignore format: one case a line.
type KeyOf<K> =
  K extends ArrayBufferView ? KeyOfDType<DTypeOf<K>>
  : K extends Iterable<infer Item> ? (unknown extends Item ? Key : KindOf<Item>)
  : K extends { length: number } ? Key
  : KeyOfDType<DTypeOf<K>>;

/** A group's key: for a list of columns, a list with an item for each. */
// biome-ignore format: one case a line.
export type GroupKey<K> =
  K extends readonly never[] ? Key
  : K extends readonly (infer Item)[] ? (
    [unknown, number] extends [Item, K['length']] ? Key
    : [Item] extends [KeyColumn] ? { -readonly [Column in keyof K]: KeyOf<K[Column]> }
    : KeyOf<K>)
  : KeyOf<K>;
