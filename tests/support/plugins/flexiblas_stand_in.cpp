// A test double with the thread calls of flexiblas_api.h, in front of the real OpenBLAS. Like
// FlexiBLAS, it also answers to the setters of other libraries.

#pragma GCC visibility push(default)
extern "C" {

void goto_set_num_threads(int count);
int openblas_get_num_threads();

void flexiblas_set_num_threads(int count) { goto_set_num_threads(count); }
int flexiblas_get_num_threads() { return openblas_get_num_threads(); }

void openblas_set_num_threads(int count) { flexiblas_set_num_threads(count); }
void mkl_set_num_threads(int count) { flexiblas_set_num_threads(count); }
void bli_thread_set_num_threads(int count) { flexiblas_set_num_threads(count); }
int bli_thread_get_num_threads() { return flexiblas_get_num_threads(); }
}
#pragma GCC visibility pop
