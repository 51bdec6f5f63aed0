// node tfjs-node.cjs LIBRARY: runs a library that requires tfjs-node, as its own docs do, and prints
// what it finds on its default backend and on cpu.
const { readFileSync } = require('node:fs');
const tf = require('@tensorflow/tfjs-node');

const FACE_API = 'node_modules/@vladmandic/face-api';
const photo = tf.node.decodeImage(readFileSync(`${FACE_API}/demo/sample1.jpg`), 3);
const picture = tf.image.resizeBilinear(photo, [320, 480]);

/** Each gives a function that returns lists of numbers. */
const LIBRARIES = {
  async 'face-api'() {
    const faceapi = require('@vladmandic/face-api');
    await faceapi.tf.setBackend('tensorflow');
    await faceapi.nets.tinyFaceDetector.loadFromDisk(`${FACE_API}/model`);
    const options = new faceapi.TinyFaceDetectorOptions({ inputSize: 224 });
    return async () => {
      const faces = await faceapi.detectAllFaces(picture, options);
      return faces.map(({ box }) => [box.x, box.y, box.width, box.height]);
    };
  },

  async human() {
    const { Human } = require('@vladmandic/human');
    const off = { enabled: false };
    const human = new Human({
      modelBasePath: 'file://node_modules/@vladmandic/human/models',
      cacheSensitivity: 0,
      face: { detector: { maxDetected: 5 }, mesh: off, iris: off, description: off, emotion: off },
      body: off,
      hand: off,
    });
    return async (backend) => {
      const { face, error } = await human.detect(picture, backend && { backend });
      if (error) throw new Error(error);
      return face.map(({ boxRaw }) => boxRaw);
    };
  },

  async upscaler() {
    const upscaler = new (require('upscaler/node'))();
    const file = await tf.node.encodePng(tf.image.resizeBilinear(picture, [8, 12]));
    return async () => {
      const larger = await upscaler.upscale(file, { output: 'tensor' });
      return larger.reshape([16, 24 * 3]).array();
    };
  },
};

(async () => {
  const find = await LIBRARIES[process.argv[2]]();
  const ours = await find();
  const isOurs = tf.memory().heapBytesInUse > 0;
  tf.enableProdMode(); // It keeps the cpu backend's banner away.
  await tf.setBackend('cpu');
  console.log(JSON.stringify({ isOurs, ours, cpu: await find('cpu') }));
})();
