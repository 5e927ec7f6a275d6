// Images and samplers that pass through calls, and that each work-item chooses for itself.
const sampler_t at_edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
const sampler_t at_border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
const sampler_t within = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

__attribute__((noinline)) TEXEL sample(read_only IMAGE image, sampler_t sampler, int4 at) {
  return READ(image, sampler, COORDINATE(at));
}

__attribute__((noinline)) TEXEL walk(read_only IMAGE odd, read_only IMAGE even, sampler_t given, int id) {
  TEXEL sum = 0;
  for (int step = 0; step < id % 5; step++) {
    int4 at = (int4)(id % 7 - 1, step - 1, 0, 0);
    if (id + step & 1)
      sum += sample(odd, at_edge, at);
    else if (id + step & 2)
      sum += sample(even, at_border, at);
    else
      sum += sample(even, given, at);
  }
  return sum;
}

kernel void test(global TEXEL *out, read_only IMAGE first, read_only IMAGE second, sampler_t given) {
  int id = get_global_id(0);
  out[2 * id] = walk(first, second, given, id) - walk(second, first, at_edge, id + 1);
  out[2 * id + 1] = id & 4 ? sample(first, within, id % SIZE) : sample(second, within, id % SIZE);
}
