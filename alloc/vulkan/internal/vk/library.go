// Package vk binds the part of Vulkan 1.2 that compute kernels need, without cgo.
// Nothing in it is safe for concurrent use.
package vk

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/dynlib"
)

// A library is the loader's entry points.
type library struct {
	createInstance, destroyInstance, instanceProc, instanceExtensions    dynlib.Func
	physicalDevices, properties, properties2, features2                  dynlib.Func
	memoryProperties, memoryProperties2, queueFamilies, deviceExtensions dynlib.Func
	createDevice, destroyDevice, deviceQueue, deviceWait                 dynlib.Func

	createBuffer, destroyBuffer, bufferNeeds, bindBuffer, bufferAddress dynlib.Func
	allocateMemory, freeMemory, mapMemory                               dynlib.Func

	createShader, destroyShader, createLayout, destroyLayout, createPipelines, destroyPipeline dynlib.Func

	createPool, destroyPool, allocateCommands, beginCommands, endCommands, submit dynlib.Func
	cmdBarrier, cmdCopy, cmdBind, cmdPush, cmdDispatch                            dynlib.Func
	createSemaphore, destroySemaphore, waitSemaphores, semaphoreValue             dynlib.Func
}

// system is the process's one loader, opened at the first call.
var system = sync.OnceValues(func() (*library, error) {
	names := []string{"libvulkan.so.1"}
	switch runtime.GOOS {
	case "windows":
		names = []string{"vulkan-1.dll"}
	case "darwin":
		if err := forbidFastMath(); err != nil {
			return nil, err
		}
		names = []string{"libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib", "libMoltenVK.dylib"}
	}
	shared, err := dynlib.Open(names...)
	if err != nil {
		return nil, fmt.Errorf("no Vulkan loader: %w", err)
	}
	l := new(library)
	return l, shared.Resolve(map[string]*dynlib.Func{
		"vkCreateInstance": &l.createInstance, "vkDestroyInstance": &l.destroyInstance,
		"vkGetInstanceProcAddr": &l.instanceProc, "vkEnumerateInstanceExtensionProperties": &l.instanceExtensions,
		"vkEnumeratePhysicalDevices": &l.physicalDevices, "vkGetPhysicalDeviceProperties": &l.properties,
		"vkGetPhysicalDeviceProperties2": &l.properties2, "vkGetPhysicalDeviceFeatures2": &l.features2,
		"vkGetPhysicalDeviceMemoryProperties": &l.memoryProperties, "vkGetPhysicalDeviceQueueFamilyProperties": &l.queueFamilies,
		"vkGetPhysicalDeviceMemoryProperties2": &l.memoryProperties2,
		"vkEnumerateDeviceExtensionProperties": &l.deviceExtensions, "vkCreateDevice": &l.createDevice,
		"vkDestroyDevice": &l.destroyDevice, "vkGetDeviceQueue": &l.deviceQueue, "vkDeviceWaitIdle": &l.deviceWait,
		"vkCreateBuffer": &l.createBuffer, "vkDestroyBuffer": &l.destroyBuffer, "vkGetBufferMemoryRequirements": &l.bufferNeeds,
		"vkBindBufferMemory": &l.bindBuffer, "vkGetBufferDeviceAddress": &l.bufferAddress,
		"vkAllocateMemory": &l.allocateMemory, "vkFreeMemory": &l.freeMemory, "vkMapMemory": &l.mapMemory,
		"vkCreateShaderModule": &l.createShader, "vkDestroyShaderModule": &l.destroyShader,
		"vkCreatePipelineLayout": &l.createLayout, "vkDestroyPipelineLayout": &l.destroyLayout,
		"vkCreateComputePipelines": &l.createPipelines, "vkDestroyPipeline": &l.destroyPipeline,
		"vkCreateCommandPool": &l.createPool, "vkDestroyCommandPool": &l.destroyPool, "vkAllocateCommandBuffers": &l.allocateCommands,
		"vkBeginCommandBuffer": &l.beginCommands, "vkEndCommandBuffer": &l.endCommands, "vkQueueSubmit": &l.submit,
		"vkCmdPipelineBarrier": &l.cmdBarrier, "vkCmdCopyBuffer": &l.cmdCopy, "vkCmdBindPipeline": &l.cmdBind,
		"vkCmdPushConstants": &l.cmdPush, "vkCmdDispatch": &l.cmdDispatch,
		"vkCreateSemaphore": &l.createSemaphore, "vkDestroySemaphore": &l.destroySemaphore,
		"vkWaitSemaphores": &l.waitSemaphores, "vkGetSemaphoreCounterValue": &l.semaphoreValue,
	})
})

// forbidFastMath has MoltenVK honour a kernel's wish that NaN be preserved, unless the user has
// chosen otherwise. Many versions of it ignore that wish by default, and let Metal reorder sums too.
func forbidFastMath() error {
	const variable, unlessForbidden = "MVK_CONFIG_FAST_MATH_ENABLED", "2"
	if _, chosen := os.LookupEnv(variable); chosen {
		return nil
	}
	return os.Setenv(variable, unlessForbidden)
}

// check turns a VkResult into an error.
func check(what string, result uintptr) error {
	var cause error
	switch code := int32(result); {
	case code >= 0:
		return nil
	case code == errorOutOfHostMemory || code == errorOutOfDeviceMemory || code == errorTooManyObjects:
		cause = alloc.ErrNoMemory
	case code == errorDeviceLost:
		cause = fmt.Errorf("the device has failed: %w", alloc.ErrLost)
	case code == errorIncompatibleDriver:
		cause = errors.New("no Vulkan driver is installed")
	case code == errorLayerNotPresent || code == errorExtensionNotPresent:
		cause = errors.New("the validation layers are not installed")
	default:
		cause = fmt.Errorf("error %d from Vulkan", code)
	}
	return fmt.Errorf("%s: %w", what, cause)
}

// create calls a function of the form vkCreateX(owner, info, allocator, &handle).
func create[T any](what string, f dynlib.Func, owner uintptr, info *T) (uintptr, error) {
	var handle uintptr
	if err := check(what, f.Call(owner, uintptr(unsafe.Pointer(info)), 0, uintptr(unsafe.Pointer(&handle)))); err != nil {
		return 0, err
	}
	return handle, nil
}

// enumerate calls a function that ends in (&count, array) twice: to learn the
// count, and to fill the array. A failure gives an empty list.
func enumerate[T any](call func(count *uint32, list *T)) []T {
	var count uint32
	call(&count, nil)
	list := make([]T, count+1)
	call(&count, &list[0])
	return list[:count]
}

func cString(s string) *byte { return &[]byte(s + "\x00")[0] }

func cStrings(list []string) (uint32, **byte) {
	pointers := make([]*byte, len(list)+1)
	for i, s := range list {
		pointers[i] = cString(s)
	}
	return uint32(len(list)), &pointers[0]
}

func hasExtension(list []extensionProperties, name string) bool {
	for i := range list {
		if dynlib.String(list[i].extensionName[:]) == name {
			return true
		}
	}
	return false
}
