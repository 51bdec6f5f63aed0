// A program for tfjs-node, with its import changed.
import * as tf from 'lanefold/node';

export async function classify(file: Uint8Array): Promise<Uint8Array> {
  tf.configure({ threads: 1 });
  const handler: tf.io.IOHandler = tf.io.fileSystem('model.json');
  const model: tf.GraphModel = await tf.loadGraphModel(handler);
  const picture: tf.Tensor3D = tf.node.decodeJpeg(file, 3);
  model.predict(picture.div(255).expandDims());
  // @ts-expect-error: it takes bytes, not a path.
  tf.node.decodeImage('cat.jpg');
  // @ts-expect-error: a GIF has frames.
  const still: tf.Tensor3D = tf.node.decodeGif(file);
  return tf.node.encodePng(still);
}
