import { CONVOLUTION_KERNELS } from "./convolutions.js";
import { EINSUM_KERNELS } from "./einsum.js";
import { ELEMENTWISE_KERNELS } from "./elementwise.js";
import { INDEXING_KERNELS } from "./indexing.js";
import type { Lowerings } from "./lowering.js";
import { POOLING_KERNELS } from "./pooling.js";
import { PRODUCT_KERNELS } from "./products.js";
import { REDUCTION_KERNELS } from "./reductions.js";
import { RESIZING_KERNELS } from "./resizing.js";
import { SHAPE_KERNELS } from "./shapes.js";
import { SORTING_KERNELS } from "./sorting.js";

/** Every TF.js kernel that can be compiled, by TF.js's name for it. */
export const KERNELS: Lowerings = {
  ...CONVOLUTION_KERNELS,
  ...EINSUM_KERNELS,
  ...ELEMENTWISE_KERNELS,
  ...INDEXING_KERNELS,
  ...POOLING_KERNELS,
  ...PRODUCT_KERNELS,
  ...REDUCTION_KERNELS,
  ...RESIZING_KERNELS,
  ...SHAPE_KERNELS,
  ...SORTING_KERNELS,
};
