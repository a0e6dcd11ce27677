# YOLOv3 with a true Darknet-53, whose residual blocks are a 1x1 and a 3x3 convolution.
# Stock Ultralytics loads this file. Layers 0 to 10 match timm's darknet53 tensor for tensor.

nc: 80
depth_multiple: 1.0
width_multiple: 1.0
activation: torch.nn.LeakyReLU(0.01, inplace=True)

# [from, repeats, module, arguments]
backbone:
  - [-1, 1, Conv, [32, 3, 1]]
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Bottleneck, [64, True, 1, [1, 3]]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 2, Bottleneck, [128, True, 1, [1, 3]]]
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 8, Bottleneck, [256, True, 1, [1, 3]]] # 6: stride 8
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 8, Bottleneck, [512, True, 1, [1, 3]]] # 8: stride 16
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 4, Bottleneck, [1024, True, 1, [1, 3]]] # 10: stride 32

# Each level is three pairs of a 1x1 and a 3x3. The last 1x1 also feeds the next, finer level.
head:
  - [-1, 2, Bottleneck, [1024, False, 1, [1, 3]]]
  - [-1, 1, Conv, [512, 1, 1]]
  - [-1, 1, Conv, [1024, 3, 1]] # 13: stride 32

  - [-2, 1, Conv, [256, 1, 1]]
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 8], 1, Concat, [1]]
  - [-1, 1, Bottleneck, [512, False, 1, [1, 3]]]
  - [-1, 1, Bottleneck, [512, False, 1, [1, 3]]]
  - [-1, 1, Conv, [256, 1, 1]]
  - [-1, 1, Conv, [512, 3, 1]] # 20: stride 16

  - [-2, 1, Conv, [128, 1, 1]]
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 6], 1, Concat, [1]]
  - [-1, 1, Bottleneck, [256, False, 1, [1, 3]]]
  - [-1, 2, Bottleneck, [256, False, 1, [1, 3]]] # 25: stride 8

  - [[25, 20, 13], 1, Detect, [nc]]
