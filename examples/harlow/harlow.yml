# The settings of examples/harlow.ts.
nEnvs: 128
encoder: { filters: 16, residualBlocks: 0 }

# Each run is PPO2's options, with its objects and its budget. A run starts with the encoder of the
# one before, and with a new memory.
runs:
  - name: few-objects
    objects: { firstObject: 0, nObjects: 16, nTrials: 6 }
    timesteps: 300000
    options: &ppo
      seed: 0
      nSteps: 6
      batchSize: 384
      nEpochs: 2
      # Either pick teaches as much as the other, so later trials hardly depend on it.
      gamma: 0.3
      entCoef: 0.003
      learningRate: 0.002
      policyKwargs:
        # lstm learns more slowly. gru needs nLstmLayers: 1 and netArch: [48] to leave chance.
        core: lnLstm
        nLstmLayers: 2
        lstmHiddenSize: 48
        sharedLstm: true
        netArch: []
        optimizer: adamw

  - name: many-objects
    objects: { firstObject: 0, nObjects: 1000, nTrials: 6 }
    timesteps: 600000
    options: *ppo

# None of these is in training.
test: { firstObject: 1000, nObjects: 1000, nTrials: 6 }
