// What lanefold/core takes and gives, as types. Nothing here exists at run time.

/** An array with an ArrayBuffer of its own, however the program's TypeScript spells that. */
type Own<Class extends { of(): unknown }> = ReturnType<Class['of']>;

/** `Float16Array`, or nothing for a program whose TypeScript libraries lack it. */
type Halves = typeof globalThis extends { Float16Array: { prototype: infer Array } }
  ? Array
  : never;

export interface Arrays {
  float32: Own<Float32ArrayConstructor>;
  float64: Own<Float64ArrayConstructor>;
  int32: Own<Int32ArrayConstructor>;
  uint8: Own<Uint8ArrayConstructor>;
  bool: Own<Uint8ArrayConstructor>;
  int8: Own<Int8ArrayConstructor>;
  int16: Own<Int16ArrayConstructor>;
  uint16: Own<Uint16ArrayConstructor>;
  uint32: Own<Uint32ArrayConstructor>;
  int64: Own<BigInt64ArrayConstructor>;
  uint64: Own<BigUint64ArrayConstructor>;
  float16: Own<Uint16ArrayConstructor> | Halves;
}

export type DType = keyof Arrays;
export type BigDType = 'int64' | 'uint64';

export type InputArray =
  | Float32Array
  | Float64Array
  | Int32Array
  | Uint8Array
  | Uint8ClampedArray
  | Int8Array
  | Int16Array
  | Uint16Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array
  | Halves;

/** Flat or nested. `null` and `undefined` are missing values. */
export type PlainArray = readonly (
  | number
  | bigint
  | boolean
  | Date
  | null
  | undefined
  | InputArray
  | PlainArray
)[];

/** An array with a shape: in row-major order, unless it has strides. */
export interface Shaped {
  data: InputArray | PlainArray;
  shape: ArrayLike<number>;
  /** Needed only to say that bytes are `'bool'`, or that a Uint16Array holds `'float16'`. NumPy's codes will do. */
  dtype?: DType | (string & {});
  /** In elements, and of any sign. */
  strides?: ArrayLike<number>;
  /** Another name for `strides`. */
  stride?: ArrayLike<number>;
  /** The position in `data` of the first element. */
  offset?: number;
  /** Column-major order, as .npy readers say it. */
  fortranOrder?: boolean;
}

/** A tensor of ONNX Runtime's. */
export interface OrtTensor {
  readonly data: InputArray | readonly string[];
  readonly dims: readonly number[];
  readonly type?: string;
}

/** What npyjs gives. */
export interface NpyArray extends Omit<Shaped, 'data'> {
  data: ArrayBufferView;
  fortranOrder: boolean;
}

/** A list that is not an array, such as a column of Arquero's. */
export interface ListLike<Item> extends Iterable<Item | null | undefined> {
  readonly length: number;
  at(row: number): Item | null | undefined;
}

/** A vector of apache-arrow's, or a column of Flechette's. */
export interface ArrowVector {
  readonly type: { readonly typeId: number };
  readonly data: readonly object[];
  readonly length: number;
}

/** `Symbol.dispose`, or nothing for a program whose TypeScript libraries lack it. */
export type DisposeKey = SymbolConstructor extends { readonly dispose: infer Key extends symbol }
  ? Key
  : never;

/** What `hold` gives. */
export interface Held<D extends DType = DType> extends Record<DisposeKey, () => void> {
  readonly shape: readonly number[];
  readonly dtype: D;
  dispose(): void;
}

/** A bare array is a vector. */
export type Input =
  | InputArray
  | PlainArray
  | Shaped
  | NpyArray
  | OrtTensor
  | ArrowVector
  | ListLike<number | bigint | boolean | Date>
  | Held;

/** What `count` takes: values of any kind. */
export type Countable =
  | Input
  | readonly unknown[]
  | ListLike<unknown>
  | (Omit<Shaped, 'data'> & { data: readonly unknown[] });

// biome-ignore format: one case a line.
type DTypeOfData<A> =
  A extends Float32Array ? 'float32'
  : A extends Float64Array ? 'float64'
  : A extends Int32Array ? 'int32'
  : A extends Uint8Array | Uint8ClampedArray ? 'uint8'
  : A extends Int8Array ? 'int8'
  : A extends Int16Array ? 'int16'
  : A extends Uint16Array ? 'uint16'
  : A extends Uint32Array ? 'uint32'
  : A extends BigInt64Array | bigint ? 'int64'
  : A extends BigUint64Array ? 'uint64'
  : A extends Halves ? 'float16'
  : A extends ArrayBufferView ? DType
  : A extends number | Date ? 'float64'
  : A extends boolean ? 'bool'
  : A extends readonly (infer Item)[] ? (PlainArray extends A ? DType : DTypeOfData<Item>)
  : never;

/** Where a label is only known to be a string, these are the types that it could give the data. */
type Relabelled<D> = D | (D extends 'uint8' ? 'bool' : D extends 'uint16' ? 'float16' : never);
type Labelled<Label, A> = [Label] extends [DType] ? Label : Relabelled<DTypeOfData<A>>;

// biome-ignore format: one case a line.
type Found<X> =
  X extends InputArray | PlainArray ? DTypeOfData<X>
  : X extends ArrowVector ? DType
  : X extends Held<infer D> ? D
  : X extends { data: infer A; dtype: infer Label } ? Labelled<Label, A>
  : X extends { data: infer A; type: infer Label } ? Labelled<Label, A>
  : X extends { data: infer A } ? DTypeOfData<A>
  : DType;

/** The dtype of an input, or all that it may have. An array of nothing but nulls is float64. */
export type DTypeOf<X> = [Found<X>] extends [never] ? 'float64' : Extract<Found<X>, DType>;

/** Whether an input can have missing values. */
// biome-ignore format: one case a line.
export type MayHaveGaps<X> =
  X extends ArrayBufferView | number | bigint | boolean | Date ? false
  : X extends readonly (infer Item)[] ? (PlainArray extends X ? true : MayHaveGaps<Item>)
  : X extends ArrowVector ? true
  : X extends { data: infer A } ? MayHaveGaps<A>
  : true;

// The rules of src/core/result_type.h.
export type RealType<D extends DType> = D extends 'float32' | 'float16' ? 'float32' : 'float64';
export type TotalType<D extends DType> = D extends BigDType ? D : RealType<D>;
export type ElementType<D extends DType> = D extends 'float16' ? 'float32' : D;

export type Scalar<D extends DType> = D extends BigDType ? bigint : number;

/** Checking `dtype` narrows `data`. By default, it is any result that holds numbers. */
export type Result<D extends DType = Exclude<DType, BigDType>> = D extends DType
  ? {
      data: Arrays[D];
      shape: number[];
      dtype: D;
      /** The element, if there is exactly one. */
      value?: Scalar<D>;
    }
  : never;

/** A result that is known to have one element. */
export type Single<D extends DType> = D extends DType ? Result<D> & { value: Scalar<D> } : never;

/** What ArgMin and ArgMax give in the dialects that ask for int64. */
export type Indices64 = Result<'int64'>;
