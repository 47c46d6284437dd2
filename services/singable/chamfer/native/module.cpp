// The Python binding, on the stable ABI. It checks everything that memory safety rests on.
#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <new>
#include <stdexcept>
#include <string>

#include "scanner.h"

namespace singable {
namespace {

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

class Array {
 public:
  Array(PyObject* object, int ndim, int flags = 0) {
    if (PyObject_GetBuffer(object, &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | flags) != 0) {
      PyErr_Clear();
      throw std::invalid_argument("arrays must be C-contiguous, and the scores writable");
    }
    if (view_.ndim != ndim) {
      PyBuffer_Release(&view_);
      throw std::invalid_argument("an array has the wrong number of dimensions");
    }
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { PyBuffer_Release(&view_); }

  bool holds_int64() const { return holds('q', 8) || holds('l', 8); }
  int64_t size(int axis) const { return view_.shape[axis]; }

  // Whether the items are aligned, in native byte order, and of this struct-module type.
  bool holds(char code, int item_size) const {
    const char* format = view_.format;
    if (format == nullptr || view_.itemsize != item_size) return false;
    if (*format == '@' || *format == '=' || *format == (PY_LITTLE_ENDIAN ? '<' : '>')) ++format;
    return format[0] == code && format[1] == '\0' &&
           (view_.len == 0 || reinterpret_cast<std::uintptr_t>(view_.buf) % item_size == 0);
  }

  template <class Item>
  Item* data() const {
    return static_cast<Item*>(view_.buf);
  }

 private:
  Py_buffer view_;
};

struct PackedArrays {
  Array vectors, scales, weights, offsets;

  explicit PackedArrays(PyObject* const* objects)
      : vectors(objects[0], 2),
        scales(objects[1], 1),
        weights(objects[2], 1),
        offsets(objects[3], 1) {}

  Packed checked(bool is_int8, int64_t dim, PyObject* subset = Py_None) const {
    const int64_t lines = vectors.size(0);
    require(is_int8 ? vectors.holds('b', 1) : vectors.holds('e', 2),
            "vectors must be int8 on both sides or float16 on both");
    require(vectors.size(1) == dim, "queries and songs must have the same dimensions");
    require(scales.holds('f', 4) && weights.holds('f', 4), "scales and weights must be float32");
    require(scales.size(0) == lines && weights.size(0) == lines,
            "scales and weights must have one value for each line");
    require(offsets.holds_int64() && offsets.size(0) > 0,
            "offsets must be int64, with one more entry than there are songs");
    Packed packed{vectors.data<void>(), scales.data<float>(), weights.data<float>(), {}, {}};
    // Copies, because another thread could change the arrays once the GIL is released.
    if (subset == Py_None) {
      copy_offsets(packed);
    } else {
      copy_spans(Array(subset, 1), packed);
    }
    return packed;
  }

 private:
  static constexpr const char* kBadOffsets =
      "offsets must not decrease, and must lie within the lines";

  void copy_offsets(Packed& packed) const {
    std::vector<int64_t>& copy = packed.offsets;
    copy.assign(offsets.data<int64_t>(), offsets.data<int64_t>() + offsets.size(0));
    require(copy.front() >= 0 && copy.back() <= vectors.size(0), kBadOffsets);
    require(std::is_sorted(copy.begin(), copy.end()), kBadOffsets);
  }

  void copy_spans(const Array& subset, Packed& packed) const {
    require(subset.holds_int64(), "subset must be int64");
    packed.offsets.push_back(0);
    for (int64_t i = 0; i < subset.size(0); ++i) {
      const int64_t song = subset.data<int64_t>()[i];
      require(song >= 0 && song < offsets.size(0) - 1, "subset must hold positions of songs");
      const int64_t start = offsets.data<int64_t>()[song], end = offsets.data<int64_t>()[song + 1];
      require(start >= 0 && start <= end && end <= vectors.size(0), kBadOffsets);
      packed.starts.push_back(start);
      packed.offsets.push_back(packed.offsets.back() + end - start);
    }
  }
};

class ReleasedGil {
 public:
  ~ReleasedGil() { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// CPUID traps to the hypervisor in a virtual machine, so it is asked only once.
const std::vector<Kernel>& known_kernels() {
  static const std::vector<Kernel> kernels = usable_kernels();
  return kernels;
}

const Kernel& find_kernel(const std::string& name) {
  for (const Kernel& kernel : known_kernels()) {
    if (name == kernel.name) return kernel;
  }
  throw std::invalid_argument("this processor has no kernel named " + name);
}

void check_and_scan(const Kernel& kernel, const PackedArrays& queries, const PackedArrays& songs,
                    const Array& forward, const Array& backward, int64_t threads,
                    PyObject* subset) {
  const bool is_int8 = songs.vectors.holds('b', 1);
  const int64_t dim = songs.vectors.size(1);
  require(dim >= 1 && dim <= kMaxDim, "vectors must have 1 to 65536 dimensions");
  require(threads >= 1, "threads must be at least 1");
  const Problem problem{queries.checked(is_int8, dim), songs.checked(is_int8, dim, subset), dim,
                        is_int8, forward.data<float>(), backward.data<float>()};
  for (const Array* scores : {&forward, &backward}) {
    require(scores->holds('f', 4) && scores->size(0) == problem.queries.count() &&
                scores->size(1) == problem.songs.count(),
            "scores must be float32, of shape (queries, songs)");
  }
  const ReleasedGil released{};
  scan_in_parallel(problem, kernel, threads);
}

void check_and_scan(const Kernel& kernel, const Array& query, const Array& rows,
                    const Array& scores, int64_t threads) {
  const int64_t count = rows.size(0), width = rows.size(1);
  require(rows.holds('B', 1) && width > 0 && width <= kMaxDim / 2 && width % kSketchWidthStep == 0,
          "sketches must be uint8, and a multiple of 16 bytes wide, up to 32768");
  require(query.holds('b', 1) && query.size(0) == 2 * width,
          "the query must be int8, with two values for each byte of a sketch");
  require((scores.holds('i', 4) || scores.holds('l', 4)) && scores.size(0) == count,
          "scores must be int32, one for each sketch");
  const Sketches sketches{rows.data<std::uint8_t>(), query.data<std::int8_t>(), count, width,
                          scores.data<std::int32_t>()};
  const ReleasedGil released{};
  scan_in_parallel(sketches, kernel, threads);
}

// Returns None, or raises in Python what `call` throws.
template <class Call>
PyObject* guarded(const Call& call) {
  try {
    call();
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
    return nullptr;
  }
  // Not Py_RETURN_NONE: some newer headers drop its reference count, which Python 3.11 needs.
  return Py_BuildValue("");
}

PyObject* score(PyObject*, PyObject* arguments) {
  const char* kernel;
  PyObject *queries, *songs, *q[4], *s[4], *forward, *backward, *subset = Py_None;
  long long threads;
  if (!PyArg_ParseTuple(arguments, "sO!O!OOL|O", &kernel, &PyTuple_Type, &queries, &PyTuple_Type,
                        &songs, &forward, &backward, &threads, &subset) ||
      !PyArg_UnpackTuple(queries, "queries", 4, 4, &q[0], &q[1], &q[2], &q[3]) ||
      !PyArg_UnpackTuple(songs, "songs", 4, 4, &s[0], &s[1], &s[2], &s[3])) {
    return nullptr;
  }
  return guarded([&] {
    check_and_scan(find_kernel(kernel), PackedArrays(q), PackedArrays(s),
                   Array(forward, 2, PyBUF_WRITABLE), Array(backward, 2, PyBUF_WRITABLE), threads,
                   subset);
  });
}

PyObject* score_sketches(PyObject*, PyObject* arguments) {
  const char* kernel;
  PyObject *query, *rows, *scores;
  long long threads;
  if (!PyArg_ParseTuple(arguments, "sOOOL", &kernel, &query, &rows, &scores, &threads)) {
    return nullptr;
  }
  return guarded([&] {
    check_and_scan(find_kernel(kernel), Array(query, 1), Array(rows, 2),
                   Array(scores, 1, PyBUF_WRITABLE), threads);
  });
}

PyObject* kernels(PyObject*, PyObject*) {
  const auto& known = known_kernels();
  PyObject* names = PyTuple_New(static_cast<Py_ssize_t>(known.size()));
  for (std::size_t i = 0; names != nullptr && i < known.size(); ++i) {
    PyObject* name = PyUnicode_FromString(known[i].name);
    if (name == nullptr || PyTuple_SetItem(names, static_cast<Py_ssize_t>(i), name) != 0) {
      Py_CLEAR(names);
    }
  }
  return names;
}

PyMethodDef methods[] = {
    {"score", score, METH_VARARGS,
     "score(kernel, queries, songs, forward, backward, threads, subset=None)"},
    {"score_sketches", score_sketches, METH_VARARGS,
     "score_sketches(kernel, query, sketches, scores, threads)"},
    {"kernels", kernels, METH_NOARGS, "The kernels that this processor can run, fastest first."},
    {nullptr, nullptr, 0, nullptr},
};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr,
};

}  // namespace
}  // namespace singable

PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&singable::definition); }
