// Virtual calls, multiple and virtual inheritance, member pointers, constructors and `new`.
using size_t = decltype(sizeof 0);

alignas(16) static char heap[2048];
static size_t used;
static unsigned destroyed;

void *operator new(size_t size) {
  void *block = heap + used;
  used += (size + 15) & ~size_t(15);
  return block;
}
void *operator new[](size_t size) { return operator new(size); }
void operator delete(void *) noexcept {}
void operator delete(void *, size_t) noexcept {}
void operator delete[](void *) noexcept {}
void operator delete[](void *, size_t) noexcept {}

struct Named {
  int id = 7;
  virtual ~Named() { destroyed += id; }
};

struct Shape : virtual Named {
  virtual int area() const = 0;
  virtual Shape *grown(int by) const = 0;
  int twice() const { return 2 * area(); }
};

struct Counter : virtual Named {
  int count = 0;
  virtual int next() { return count += id; }
};

struct Square : Shape {
  int side;
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
  Square *grown(int by) const override { return new Square(side + by); }
};

struct Tally : Counter, Square {
  explicit Tally(int side) : Square(side) { id = side; }
  ~Tally() override { destroyed += 1000; }
  int area() const override { return Square::area() + count; }
  int next() override { return count += side; }
};

struct Group : Shape {
  Shape *left, *right;
  Group(Shape *left, Shape *right) : left(left), right(right) {}
  ~Group() override {
    delete left;
    delete right;
  }
  int area() const override { return left->area() + right->area(); }
  Shape *grown(int by) const override { return new Group(left->grown(by), right->grown(by + 1)); }
};

struct Squares {
  int of[8];
  Squares() {
    for (volatile int i = 0; i < 8; i = i + 1)
      of[i] = i * i;
  }
  ~Squares() { destroyed++; }
};
static Squares squares;
static Square unit(squares.of[3]);

static int first_seen(int value) {
  static Tally first(value);
  return first.next();
}

static int checked(int value) {
  if (value < 0)
    throw value;
  return value;
}

extern "C" void test(unsigned *out, const unsigned char *in) {
  Tally *tally = new Tally(in[0]);
  Counter *counter = tally;
  out[0] = counter->next();
  Shape *tree = new Group(new Group(new Square(in[1]), tally), new Square(in[2]));
  out[1] = tree->grown(in[3])->area();

  int (Shape::*const methods[])() const = {&Shape::area, &Shape::twice};
  out[2] = (tree->*methods[in[4] & 1])() + (unit.*methods[in[5] & 1])();
  int Tally::*field = in[6] & 1 ? static_cast<int Tally::*>(&Tally::count) : &Tally::side;
  out[3] = tally->*field;

  out[4] = squares.of[in[7] % 8];
  out[5] = first_seen(in[8]);
  out[6] = first_seen(in[9]);
  int (*lambda)(int) = in[10] & 1 ? +[](int x) { return x + 1; } : checked;
  try {
    out[7] = lambda(in[11]) + checked(in[12]);
  } catch (int thrown) {
    out[7] = thrown;
  }
  delete[] new Counter[in[13] % 4 + 1];
  delete tree;
  out[8] = destroyed;
}
