// Shows a test program Node's environment, from which GoogleTest reads its shard and its flags.
Module.preRun = () => Object.assign(ENV, process.env);
