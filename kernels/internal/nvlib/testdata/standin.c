// A stand-in for cuBLAS and cuSOLVER on a device whose memory is the host's. It knows only
// the calls of the probes. STATUS is what they return, and they compute only if WORKS.

#include <stddef.h>
#include <stdint.h>

static int handles; // that are open

static int create(int **handle) {
	*handle = &handles;
	handles++;
	return 0;
}

static int destroy(void) {
	handles--;
	return 0;
}

int openHandles(void) { return handles; }

int cublasCreate_v2(int **handle) { return create(handle); }
int cublasDestroy_v2(void) { return destroy(); }
int cublasSetStream_v2(void) { return 0; }
int cusolverDnCreate(int **handle) { return create(handle); }
int cusolverDnDestroy(void) { return destroy(); }
int cusolverDnSetStream(void) { return 0; }

int cublasSgemm_v2(void *handle, int turnA, int turnB, int m, int n, int k, float *alpha,
		float *a, int strideA, float *b, int strideB, float *beta, float *c, int strideC) {
	for (int cell = 0; WORKS && cell < m * n; cell++) {
		int i = cell % m, j = cell / m;
		float sum = 0;
		for (int l = 0; l < k; l++)
			sum += a[i + l * strideA] * b[l + j * strideB];
		c[i + j * strideC] = *alpha * sum + *beta * c[i + j * strideC];
	}
	return STATUS;
}

int cusolverDnXpotrf_bufferSize(void *handle, void *options, int half, int64_t n, int type, float *a,
		int64_t stride, int computeType, size_t *deviceBytes, size_t *hostBytes) {
	*deviceBytes = *hostBytes = 64;
	return 0;
}

// Only the first cell of the factor is computed.
int cusolverDnXpotrf(void *handle, void *options, int half, int64_t n, int type, float *a) {
	if (WORKS)
		a[0] = __builtin_sqrtf(a[0]);
	return STATUS;
}

#define UNUSED(name) int name(void) { return 1; }
#define UNUSED_PAIR(name) UNUSED(cublasS##name) UNUSED(cublasD##name)
#define UNUSED_SOLVER(name) UNUSED(cusolverDnX##name) UNUSED(cusolverDnX##name##_bufferSize)

UNUSED(cublasDgemm_v2)
UNUSED_PAIR(syrk_v2) UNUSED_PAIR(syrkx) UNUSED_PAIR(trsm_v2) UNUSED_PAIR(trsv_v2)
UNUSED_SOLVER(getrf) UNUSED_SOLVER(syevd) UNUSED_SOLVER(gesvd) UNUSED_SOLVER(gesvdp)
