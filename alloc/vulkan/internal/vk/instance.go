package vk

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/daphne-lite/daphne-lite/alloc"
	"github.com/daphne-lite/daphne-lite/internal/dynlib"
)

// An Instance is a connection to the installed drivers.
type Instance struct {
	*library
	handle, messenger uintptr
}

// lasting is an instance that is never closed. The loader unloads the drivers with
// the last instance, and NVIDIA's fails to load after some dozens of times.
var lasting = sync.OnceValues(func() (*Instance, error) { return connect(nil) })

// NewInstance connects to the drivers. If report is not nil, the validation
// layers run with their synchronisation checks, and tell it of each complaint.
func NewInstance(report func(message string)) (*Instance, error) {
	in, err := lasting()
	if err != nil || report == nil {
		return in, err
	}
	return connect(report)
}

func connect(report func(message string)) (*Instance, error) {
	l, err := system()
	if err != nil {
		return nil, err
	}
	info := &instanceCreateInfo{
		head:             head{sType: structureTypeInstanceCreateInfo},
		pApplicationInfo: &applicationInfo{head: head{sType: structureTypeApplicationInfo}, apiVersion: apiVersion12},
	}
	var extensions []string
	available := enumerate(func(n *uint32, list *extensionProperties) {
		l.instanceExtensions.Call(0, uintptr(unsafe.Pointer(n)), uintptr(unsafe.Pointer(list)))
	})
	if name := "VK_KHR_portability_enumeration"; hasExtension(available, name) { // or MoltenVK stays hidden
		extensions, info.flags = append(extensions, name), instanceCreateEnumeratePortabilityBitKHR
	}
	if report != nil {
		extensions = append(extensions, "VK_EXT_debug_utils", "VK_EXT_validation_features")
		info.enabledLayerCount, info.ppEnabledLayerNames = cStrings([]string{"VK_LAYER_KHRONOS_validation"})
		info.pNext = unsafe.Pointer(&validationFeaturesEXT{
			head:                          head{sType: structureTypeValidationFeaturesEXT},
			enabledValidationFeatureCount: 1,
			pEnabledValidationFeatures:    new(uint32(validationFeatureEnableSynchronizationValidationEXT)),
		})
	}
	info.enabledExtensionCount, info.ppEnabledExtensionNames = cStrings(extensions)
	in := &Instance{library: l}
	if err := check("start Vulkan", l.createInstance.Call(uintptr(unsafe.Pointer(info)), 0, uintptr(unsafe.Pointer(&in.handle)))); err != nil {
		return nil, err
	}
	if report != nil {
		if err := in.listen(report); err != nil {
			in.destroyInstance.Call(in.handle, 0)
			return nil, err
		}
	}
	return in, nil
}

func (in *Instance) extension(name string) dynlib.Func {
	return dynlib.Func(in.instanceProc.Call(in.handle, uintptr(unsafe.Pointer(cString(name)))))
}

func (in *Instance) listen(report func(string)) (err error) {
	in.messenger, err = create("listen to validation", in.extension("vkCreateDebugUtilsMessengerEXT"), in.handle,
		&debugUtilsMessengerCreateInfoEXT{
			head:            head{sType: structureTypeDebugUtilsMessengerCreateInfoEXT},
			messageSeverity: debugUtilsMessageSeverityWarningBitEXT | debugUtilsMessageSeverityErrorBitEXT,
			messageType:     debugUtilsMessageTypeValidationBitEXT | debugUtilsMessageTypePerformanceBitEXT,
			pfnUserCallback: purego.NewCallback(func(_, _ uintptr, data *debugUtilsMessengerCallbackDataEXT, _ uintptr) uintptr {
				report(dynlib.StringAt(data.pMessage))
				return 0
			}),
		})
	return err
}

// Close ends the connection, after every device made from it is closed.
func (in *Instance) Close() {
	if in.messenger != 0 { // else it is the lasting one
		in.extension("vkDestroyDebugUtilsMessengerEXT").Call(in.handle, in.messenger, 0)
		in.destroyInstance.Call(in.handle, 0)
	}
}

// An Adapter is a physical device.
type Adapter struct {
	Name       string
	Driver     alloc.Driver
	Unfit      error // why it cannot be used, or nil
	Software   bool
	Integrated bool // whether its memory is the host's
	Float64    bool
	ByteAccess bool

	Memory, MaxAlloc                        int // bytes
	PushBytes, SharedBytes, Threads, Groups int
	Subgroup                                int // aligned runs of this many threads can shuffle

	handle     uintptr
	discrete   bool
	extensions []extensionProperties
	full       fullSubgroups
	families   []uint32 // of the queue that computes and then, if there is one, of a queue that only copies
	memory     physicalDeviceMemoryProperties
	heap       uint32 // the one that Memory describes
}

// Adapters returns the physical devices, the best first.
func (in *Instance) Adapters() []*Adapter {
	var adapters []*Adapter
	for _, handle := range enumerate(func(n *uint32, list *uintptr) {
		in.physicalDevices.Call(in.handle, uintptr(unsafe.Pointer(n)), uintptr(unsafe.Pointer(list)))
	}) {
		a := &Adapter{handle: handle}
		a.Unfit = in.describe(a)
		adapters = append(adapters, a)
	}
	slices.SortStableFunc(adapters, func(a, b *Adapter) int { return cmp.Compare(a.rank(), b.rank()) })
	return adapters
}

func (a *Adapter) rank() int {
	return slices.Index([]bool{a.Unfit == nil && a.discrete, a.Unfit == nil && !a.Software, a.Unfit == nil, true}, true)
}

func (in *Instance) describe(a *Adapter) error {
	driver := &physicalDeviceDriverProperties{head: head{sType: structureTypePhysicalDeviceDriverProperties}}
	floats := &physicalDeviceFloatControlsProperties{head: head{structureTypePhysicalDeviceFloatControlsProperties, unsafe.Pointer(driver)}}
	sizes := &physicalDeviceMaintenance3Properties{head: head{structureTypePhysicalDeviceMaintenance3Properties, unsafe.Pointer(floats)}}
	subgroup := &physicalDeviceSubgroupProperties{head: head{structureTypePhysicalDeviceSubgroupProperties, unsafe.Pointer(sizes)}}
	all := &physicalDeviceProperties2{head: head{structureTypePhysicalDeviceProperties2, unsafe.Pointer(subgroup)}}
	p := &all.properties
	in.properties.Call(a.handle, uintptr(unsafe.Pointer(p)))
	a.Name = dynlib.String(p.deviceName[:])
	a.Software, a.discrete = p.deviceType == physicalDeviceTypeCPU, p.deviceType == physicalDeviceTypeDiscreteGPU
	a.Integrated = p.deviceType == physicalDeviceTypeIntegratedGPU
	if p.apiVersion < apiVersion12 {
		return errors.New("its driver is older than Vulkan 1.2")
	}
	in.properties2.Call(a.handle, uintptr(unsafe.Pointer(all)))
	newer := &physicalDeviceVulkan12Features{head: head{sType: structureTypePhysicalDeviceVulkan12Features}}
	features := &physicalDeviceFeatures2{head: head{structureTypePhysicalDeviceFeatures2, unsafe.Pointer(newer)}}
	in.features2.Call(a.handle, uintptr(unsafe.Pointer(features)))
	in.memoryProperties.Call(a.handle, uintptr(unsafe.Pointer(&a.memory)))
	a.families = chooseFamilies(enumerate(func(n *uint32, list *queueFamilyProperties) {
		in.queueFamilies.Call(a.handle, uintptr(unsafe.Pointer(n)), uintptr(unsafe.Pointer(list)))
	}))
	a.extensions = enumerate(func(n *uint32, list *extensionProperties) {
		in.deviceExtensions.Call(a.handle, 0, uintptr(unsafe.Pointer(n)), uintptr(unsafe.Pointer(list)))
	})

	a.Driver = map[uint32]alloc.Driver{driverIDNvidiaProprietary: alloc.NVIDIA, driverIDMoltenVK: alloc.Metal}[driver.driverID]
	a.Float64 = features.features.shaderFloat64 != 0 && floats.shaderSignedZeroInfNanPreserveFloat64 != 0
	a.ByteAccess = newer.storageBuffer8BitAccess != 0
	if local := a.memoryType(^uint32(0), memoryPropertyDeviceLocalBit); local >= 0 {
		a.heap = a.memory.memoryTypes[local].heapIndex
		a.Memory = int(a.memory.memoryHeaps[a.heap].size)
	}
	// Buffers past 4 GiB need a Vulkan 1.3 limit, whatever allocations may be.
	a.MaxAlloc = int(min(sizes.maxMemoryAllocationSize, 4<<30-2<<20))
	a.PushBytes, a.SharedBytes = int(p.limits.maxPushConstantsSize), int(p.limits.maxComputeSharedMemorySize)
	a.Threads = int(min(p.limits.maxComputeWorkGroupInvocations, p.limits.maxComputeWorkGroupSize[0]))
	a.Groups = int(min(p.limits.maxComputeWorkGroupCount[0], 1<<31-1))
	in.describeShuffles(a, subgroup, p.vendorID)

	switch {
	case len(a.families) == 0:
		return errors.New("it has no compute queue")
	case newer.bufferDeviceAddress == 0 || newer.timelineSemaphore == 0 || features.features.shaderInt64 == 0:
		return errors.New("it lacks buffer addresses, timeline semaphores or 64-bit integers")
	case floats.shaderSignedZeroInfNanPreserveFloat32 == 0:
		return errors.New("it does not preserve NaN")
	}
	return nil
}

func chooseFamilies(all []queueFamilyProperties) []uint32 {
	compute := slices.IndexFunc(all, func(f queueFamilyProperties) bool { return f.queueFlags&queueComputeBit != 0 })
	copying := slices.IndexFunc(all, func(f queueFamilyProperties) bool {
		return f.queueFlags&(queueGraphicsBit|queueComputeBit|queueTransferBit) == queueTransferBit
	})
	switch {
	case compute < 0:
		return nil
	case copying < 0:
		return []uint32{uint32(compute)}
	default:
		return []uint32{uint32(compute), uint32(copying)}
	}
}

// HasCopier reports whether the adapter can copy while it computes.
func (a *Adapter) HasCopier() bool { return len(a.families) > 1 }

// memoryType returns the first type among those allowed that has the first set
// of flags that any has, or -1.
func (a *Adapter) memoryType(allowed uint32, choices ...uint32) int {
	for _, flags := range choices {
		for i, t := range a.memory.memoryTypes[:a.memory.memoryTypeCount] {
			if allowed&(1<<i) != 0 && t.propertyFlags&flags == flags {
				return i
			}
		}
	}
	return -1
}
