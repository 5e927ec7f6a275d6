// Asks each kind of image about itself, and moves texels among them with no sampler.
#if IS_ARRAY
#define LAYERS(image) get_image_array_size(image)
#else
#define LAYERS(image) 0
#endif
#if AXES == 1
#define EXTENT(image) (int4)(get_image_width(image), 0, 0, 0)
#elif AXES == 2
#define EXTENT(image) (int4)(get_image_dim(image), get_image_width(image), get_image_height(image))
#else
#define EXTENT(image) get_image_dim(image) + (int4)(0, 0, 0, get_image_depth(image))
#endif
#define DESCRIBE(image) \
  *out++ = EXTENT(image); \
  *out++ = (int4)(get_image_channel_order(image), get_image_channel_data_type(image), LAYERS(image), 0);

kernel void test(global int4 *out, read_only IMAGE from, write_only IMAGE to, read_write IMAGE both) {
  int id = get_global_id(0);
  if (id == 0) {
    DESCRIBE(from) DESCRIBE(to) DESCRIBE(both)
  }
  int4 here = id / (int4)(1, SIZE.x, SIZE.x * SIZE.y, 1) % SIZE;
  int4 opposite = SIZE - 1 - here;
  WRITE(to, COORDINATE(here), READ(both, COORDINATE(opposite)));
  barrier(CLK_IMAGE_MEM_FENCE);
  WRITE(both, COORDINATE(here), READ(from, COORDINATE(opposite)));
}
