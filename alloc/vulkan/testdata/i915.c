// A stand-in for the kernel's driver of an Intel Xe GPU, for LD_PRELOAD. It gives Mesa just
// enough to open a device and compile for it. Nothing can run on that device.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>

#include <i915_drm.h>
#include <xf86drm.h>

enum { intel = 0x8086, tigerLake = 0x9a49 };

// Mesa opens a node and may map it. Any file will do that allows both.
static char *nodes[DRM_NODE_MAX] = {"/dev/zero", "/dev/zero", "/dev/zero"};
static drmPciBusInfo bus;
static drmPciDeviceInfo chip = {.vendor_id = intel, .device_id = tigerLake};
static drmDevice device = {
	.nodes = nodes, .available_nodes = 1 << DRM_NODE_RENDER,
	.bustype = DRM_BUS_PCI, .businfo.pci = &bus, .deviceinfo.pci = &chip,
};

int drmGetDevices2(uint32_t flags, drmDevicePtr list[], int room) {
	if (list)
		list[0] = &device;
	return 1;
}

int drmGetDevice2(int file, uint32_t flags, drmDevicePtr *found) {
	*found = &device;
	return 0;
}

void drmFreeDevice(drmDevicePtr *found) {}
void drmFreeDevices(drmDevicePtr list[], int count) {}

// parameter says that the GPU has every ability but counters.
static int parameter(int which) {
	switch (which) {
	case I915_PARAM_CHIPSET_ID:
		return tigerLake;
	case I915_PARAM_PERF_REVISION:
		return 0;
	default:
		return 1;
	}
}

// answer fills in the results of a request. Those that it does not know succeed as they are.
static void answer(unsigned request, void *data) {
	static uint32_t handles;
	switch (request) {
	case DRM_IOCTL_GET_CAP:
		((struct drm_get_cap *)data)->value = 1;
		break;
	case DRM_IOCTL_I915_GETPARAM: {
		struct drm_i915_getparam *asked = data;
		*asked->value = parameter(asked->param);
		break;
	}
	case DRM_IOCTL_I915_QUERY: { // Mesa goes by its own tables if these fail
		struct drm_i915_query *query = data;
		struct drm_i915_query_item *items = (void *)query->items_ptr;
		for (uint32_t i = 0; i < query->num_items; i++)
			items[i].length = -EINVAL;
		break;
	}
	case DRM_IOCTL_I915_GEM_CREATE:
		((struct drm_i915_gem_create *)data)->handle = ++handles;
		break;
	case DRM_IOCTL_I915_GEM_USERPTR:
		((struct drm_i915_gem_userptr *)data)->handle = ++handles;
		break;
	case DRM_IOCTL_SYNCOBJ_CREATE:
		((struct drm_syncobj_create *)data)->handle = ++handles;
		break;
	case DRM_IOCTL_I915_GEM_MMAP: {
		struct drm_i915_gem_mmap *map = data;
		map->addr_ptr = (uintptr_t)mmap(NULL, map->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		break;
	}
	case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM: // the size of the address space
		((struct drm_i915_gem_context_param *)data)->value = 1ull << 48;
		break;
	case DRM_IOCTL_I915_GEM_GET_APERTURE:
		((struct drm_i915_gem_get_aperture *)data)->aper_size = 1ull << 32;
		break;
	}
}

int ioctl(int file, unsigned long request, ...) {
	va_list rest;
	va_start(rest, request);
	void *data = va_arg(rest, void *);
	va_end(rest);
	if (_IOC_TYPE(request) != DRM_IOCTL_BASE) {
		int (*next)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
		return next(file, request, data);
	}
	answer(request, data);
	return 0;
}
