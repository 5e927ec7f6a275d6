// Reads an image with each sampler, as a literal and as an argument, within and beyond its edges.
#define PARAMETER(mask) , sampler_t given_##mask
#define SAMPLE(mask) \
  const sampler_t literal_##mask = mask; \
  *out++ = READ(image, literal_##mask, COORDINATE(mask & 1 ? normalized : place)); \
  *out++ = READ(image, given_##mask, COORDINATE(mask & 1 ? normalized : place)); \
  if (mask == 18 || mask == 20) { \
    *out++ = READ(image, literal_##mask, COORDINATE(texel)); \
    *out++ = READ(image, given_##mask, COORDINATE(texel)); \
  }

kernel void test(global TEXEL *out, read_only IMAGE image SAMPLERS(PARAMETER)) {
  int id = get_global_id(0);
  out += id * RESULTS;
  // In quarters of a texel, so that some fall on a texel's edge, and between two layers.
  int4 quarters = (id * (int4)(1, 7, 13, 0) + (int4)(0, 17, 5, 0)) % (8 * SIZE + 1) - 2 * SIZE;
  int4 texel = quarters >> 2;
  float4 place = convert_float4(quarters) / 4;
  // Rounding would decide which side of an edge a normalised coordinate is on.
  float4 normalized = (int4)(0, 1, 2, 3) < AXES ? (place + 0.125f) / convert_float4(SIZE) : place;
  SAMPLERS(SAMPLE)
}
