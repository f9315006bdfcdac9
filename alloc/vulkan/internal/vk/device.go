package vk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/daphne-lite/daphne-lite/internal/dynlib"
)

// A Device is an open adapter.
type Device struct {
	*library
	adapter        *Adapter
	handle, layout uintptr
	hasBudget      bool // whether it has memoryBudget

	pointerProperties dynlib.Func // or 0, if it cannot import memory
}

// The extensions that are enabled if they are there.
const (
	portabilitySubset = "VK_KHR_portability_subset" // which Vulkan demands
	memoryBudget      = "VK_EXT_memory_budget"
)

// Open opens an adapter that is fit.
func (in *Instance) Open(a *Adapter) (*Device, error) {
	var queues []deviceQueueCreateInfo
	for _, family := range a.families {
		queues = append(queues, deviceQueueCreateInfo{
			head:             head{sType: structureTypeDeviceQueueCreateInfo},
			queueFamilyIndex: family, queueCount: 1, pQueuePriorities: new(float32(1)),
		})
	}
	newer := &physicalDeviceVulkan12Features{
		head: head{sType: structureTypePhysicalDeviceVulkan12Features}, timelineSemaphore: 1, bufferDeviceAddress: 1,
	}
	if a.ByteAccess {
		newer.storageBuffer8BitAccess = 1
	}
	info := &deviceCreateInfo{
		head:                 head{structureTypeDeviceCreateInfo, unsafe.Pointer(newer)},
		queueCreateInfoCount: uint32(len(queues)), pQueueCreateInfos: &queues[0],
		pEnabledFeatures: &physicalDeviceFeatures{shaderInt64: 1},
	}
	if a.Float64 {
		info.pEnabledFeatures.shaderFloat64 = 1
	}
	var extensions []string
	for _, name := range []string{portabilitySubset, memoryBudget, hostMemory} {
		if hasExtension(a.extensions, name) {
			extensions = append(extensions, name)
		}
	}
	if a.full.width != 0 {
		extensions = append(extensions, subgroupSizeControl)
		newer.pNext = a.full.features()
	}
	info.enabledExtensionCount, info.ppEnabledExtensionNames = cStrings(extensions)
	handle, err := create("open the device", in.createDevice, a.handle, info)
	if err != nil {
		return nil, err
	}
	d := &Device{library: in.library, adapter: a, handle: handle, hasBudget: hasExtension(a.extensions, memoryBudget)}
	if hasExtension(a.extensions, hostMemory) {
		in.enableImports(d)
	}
	d.layout, err = create("create a pipeline layout", d.createLayout, handle, &pipelineLayoutCreateInfo{
		head:                   head{sType: structureTypePipelineLayoutCreateInfo},
		pushConstantRangeCount: 1,
		pPushConstantRanges:    &pushConstantRange{stageFlags: shaderStageComputeBit, size: uint32(a.PushBytes)},
	})
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close destroys the device, after its queues are closed and its buffers and
// pipelines are freed.
func (d *Device) Close() {
	d.destroyLayout.Call(d.handle, d.layout, 0)
	d.destroyDevice.Call(d.handle, 0)
}

// FreeBytes returns how much more of the adapter's memory the driver expects to have for this process.
func (d *Device) FreeBytes() (int, error) {
	if !d.hasBudget {
		return 0, fmt.Errorf("ask for the free memory: the driver lacks %s: %w", memoryBudget, errors.ErrUnsupported)
	}
	budgets := &physicalDeviceMemoryBudgetPropertiesEXT{head: head{sType: structureTypePhysicalDeviceMemoryBudgetPropertiesEXT}}
	all := &physicalDeviceMemoryProperties2{head: head{structureTypePhysicalDeviceMemoryProperties2, unsafe.Pointer(budgets)}}
	d.memoryProperties2.Call(d.adapter.handle, uintptr(unsafe.Pointer(all)))
	budget, used := budgets.heapBudget[d.adapter.heap], budgets.heapUsage[d.adapter.heap]
	return max(int(budget)-int(used), 0), nil
}

// A Buffer is one allocation, bound whole.
type Buffer struct {
	Addr           uint64
	Mapped         []byte // its content, if it is for Staging
	handle, memory uintptr
}

// A Purpose says where a buffer lies, and which queues may use it.
type Purpose int

// The purposes of buffers.
const (
	Working   Purpose = iota // on the device, for the queue that computes
	Staging                  // mapped on the host, for both queues
	Mirroring                // on the device, for both queues
)

// NewBuffer allocates a buffer.
func (d *Device) NewBuffer(size int, purpose Purpose) (*Buffer, error) {
	return d.newBuffer(size, purpose, nil, func(b *Buffer, needs memoryRequirements) error {
		if purpose != Staging {
			return d.bind(b, needs.size, d.adapter.memoryType(needs.memoryTypeBits, memoryPropertyDeviceLocalBit, 0), nil)
		}
		// Reading uncached memory is many times slower.
		const mappable = memoryPropertyHostVisibleBit | memoryPropertyHostCoherentBit
		if err := d.bind(b, needs.size, d.adapter.memoryType(needs.memoryTypeBits, mappable|memoryPropertyHostCachedBit, mappable), nil); err != nil {
			return err
		}
		var first *byte
		if err := check("map memory", d.mapMemory.Call(d.handle, b.memory, 0, uintptr(size), 0, uintptr(unsafe.Pointer(&first)))); err != nil {
			return err
		}
		b.Mapped = unsafe.Slice(first, size)
		return nil
	})
}

// newBuffer makes a buffer, with any further information, and has back give it memory.
func (d *Device) newBuffer(size int, purpose Purpose, more unsafe.Pointer, back func(*Buffer, memoryRequirements) error) (*Buffer, error) {
	info := &bufferCreateInfo{
		head: head{structureTypeBufferCreateInfo, more}, size: uint64(size),
		usage: bufferUsageTransferSrcBit | bufferUsageTransferDstBit | bufferUsageStorageBufferBit | bufferUsageShaderDeviceAddressBit,
	}
	if a := d.adapter; purpose != Working && a.HasCopier() {
		info.sharingMode, info.queueFamilyIndexCount, info.pQueueFamilyIndices = sharingModeConcurrent, uint32(len(a.families)), &a.families[0]
	}
	handle, err := create("create a buffer", d.createBuffer, d.handle, info)
	if err != nil {
		return nil, err
	}
	b := &Buffer{handle: handle}
	var needs memoryRequirements
	d.bufferNeeds.Call(d.handle, handle, uintptr(unsafe.Pointer(&needs)))
	if err := back(b, needs); err != nil {
		d.Free(b)
		return nil, err
	}
	address := &bufferDeviceAddressInfo{head{sType: structureTypeBufferDeviceAddressInfo}, handle}
	b.Addr = uint64(d.bufferAddress.Call(d.handle, uintptr(unsafe.Pointer(address))))
	return b, nil
}

// bind gives a buffer memory of a type, which is allocated with any further information.
func (d *Device) bind(b *Buffer, size uint64, memoryType int, more unsafe.Pointer) (err error) {
	flags := &memoryAllocateFlagsInfo{head: head{structureTypeMemoryAllocateFlagsInfo, more}, flags: memoryAllocateDeviceAddressBit}
	b.memory, err = create("allocate", d.allocateMemory, d.handle,
		&memoryAllocateInfo{head{structureTypeMemoryAllocateInfo, unsafe.Pointer(flags)}, size, uint32(memoryType)})
	if err != nil {
		return err
	}
	return check("bind memory", d.bindBuffer.Call(d.handle, b.handle, b.memory, 0))
}

// Free destroys a buffer that no queued work uses.
func (d *Device) Free(b *Buffer) {
	d.destroyBuffer.Call(d.handle, b.handle, 0)
	d.freeMemory.Call(d.handle, b.memory, 0)
}

// A Pipeline is a compiled kernel.
type Pipeline uintptr

// NewPipeline compiles valid SPIR-V, whose groups have so many threads. It may run beside any call but Close.
func (d *Device) NewPipeline(code []byte, entry string, threads int) (Pipeline, error) {
	const magic = 0x07230203
	if len(code) < 20 || len(code)%4 != 0 || binary.LittleEndian.Uint32(code) != magic {
		return 0, errors.New("compile " + entry + ": the code is not SPIR-V")
	}
	words := make([]uint32, len(code)/4) // for their alignment
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(code[4*i:])
	}
	module, err := create("compile "+entry, d.createShader, d.handle,
		&shaderModuleCreateInfo{head: head{sType: structureTypeShaderModuleCreateInfo}, codeSize: len(code), pCode: &words[0]})
	if err != nil {
		return 0, err
	}
	defer d.destroyShader.Call(d.handle, module, 0)
	info := &computePipelineCreateInfo{
		head: head{sType: structureTypeComputePipelineCreateInfo},
		stage: pipelineShaderStageCreateInfo{
			head: head{sType: structureTypePipelineShaderStageCreateInfo}, stage: shaderStageComputeBit, module: module, pName: cString(entry),
		},
		layout: d.layout,
	}
	d.adapter.full.demand(&info.stage, words, threads)
	var p Pipeline
	if err := check("compile "+entry, d.createPipelines.Call(d.handle, 0, 1, uintptr(unsafe.Pointer(info)), 0, uintptr(unsafe.Pointer(&p)))); err != nil {
		return 0, err
	}
	return p, nil
}

// FreePipeline destroys a pipeline that no unfinished batch uses.
func (d *Device) FreePipeline(p Pipeline) { d.destroyPipeline.Call(d.handle, uintptr(p), 0) }
