package vk

import (
	"unsafe"

	"github.com/daphne-lite/daphne-lite/alloc"
)

// Vulkan lets a driver leave lanes of a subgroup idle, and a shuffle that reads one gets
// garbage. So kernels may shuffle only if the driver is NVIDIA's, which is known not to, or
// if it can be told to fill its subgroups.

const (
	subgroupSizeControl = "VK_EXT_subgroup_size_control"

	// widestSubgroup is the size of the smallest groups that shuffle, which must fill a subgroup too.
	widestSubgroup = 32

	// roomySubgroup is the width to ask for where kernels shuffle among few lanes. Intel's lanes share one
	// file of registers, so at 32 a large kernel spills thousands of them, and takes many seconds to compile.
	roomySubgroup = 16
)

// fullSubgroups says how to ask a driver for them. The zero value does not ask.
type fullSubgroups struct {
	width    int  // of a subgroup
	narrowed bool // whether that is less than the usual width, and so must be asked for too
}

// describeShuffles sets a.Subgroup and a.full.
func (in *Instance) describeShuffles(a *Adapter, p *physicalDeviceSubgroupProperties, vendor uint32) {
	const amd = 0x1002
	a.Subgroup = 1
	if p.supportedStages&shaderStageComputeBit == 0 || p.supportedOperations&subgroupFeatureShuffleBit == 0 {
		return
	}
	if a.Driver == alloc.NVIDIA {
		a.Subgroup = min(int(p.subgroupSize), widestSubgroup)
		return
	}
	wanted, shuffled := widestSubgroup, widestSubgroup
	if vendor != amd { // Intel, for one, may run narrower subgroups than it reports
		wanted, shuffled = roomySubgroup, 8
	}
	a.full = in.fullSubgroupsOf(a, int(p.subgroupSize), wanted)
	a.Subgroup = min(max(a.full.width, 1), shuffled)
}

// fullSubgroupsOf narrows subgroups to the wanted width if the driver allows that.
func (in *Instance) fullSubgroupsOf(a *Adapter, usualWidth, wanted int) fullSubgroups {
	if !hasExtension(a.extensions, subgroupSizeControl) {
		return fullSubgroups{}
	}
	can := &physicalDeviceSubgroupSizeControlFeatures{head: head{sType: structureTypePhysicalDeviceSubgroupSizeControlFeatures}}
	features := &physicalDeviceFeatures2{head: head{structureTypePhysicalDeviceFeatures2, unsafe.Pointer(can)}}
	in.features2.Call(a.handle, uintptr(unsafe.Pointer(features)))
	sizes := &physicalDeviceSubgroupSizeControlProperties{head: head{sType: structureTypePhysicalDeviceSubgroupSizeControlProperties}}
	properties := &physicalDeviceProperties2{head: head{structureTypePhysicalDeviceProperties2, unsafe.Pointer(sizes)}}
	in.properties2.Call(a.handle, uintptr(unsafe.Pointer(properties)))

	if can.computeFullSubgroups == 0 {
		return fullSubgroups{}
	}
	narrows := can.subgroupSizeControl != 0 && sizes.requiredSubgroupSizeStages&shaderStageComputeBit != 0
	for width := wanted; width <= widestSubgroup; width *= 2 {
		if usualWidth <= width {
			return fullSubgroups{width: usualWidth}
		}
		if narrows && int(sizes.minSubgroupSize) <= width && a.Threads <= width*int(sizes.maxComputeWorkgroupSubgroups) {
			return fullSubgroups{width: width, narrowed: true}
		}
	}
	return fullSubgroups{}
}

// features returns what a device must enable, as a link of a chain.
func (f fullSubgroups) features() unsafe.Pointer {
	features := &physicalDeviceSubgroupSizeControlFeatures{
		head: head{sType: structureTypePhysicalDeviceSubgroupSizeControlFeatures}, computeFullSubgroups: 1,
	}
	if f.narrowed {
		features.subgroupSizeControl = 1
	}
	return unsafe.Pointer(features)
}

// demand asks for full subgroups in a kernel that shuffles, if its threads can fill them.
// Other kernels are left to run at the width that suits them.
func (f fullSubgroups) demand(stage *pipelineShaderStageCreateInfo, words []uint32, threads int) {
	if f.width == 0 || threads%f.width != 0 || !shuffles(words) {
		return
	}
	stage.flags = pipelineShaderStageCreateRequireFullSubgroupsBit
	if f.narrowed {
		stage.pNext = unsafe.Pointer(&pipelineShaderStageRequiredSubgroupSizeCreateInfo{
			head{sType: structureTypePipelineShaderStageRequiredSubgroupSizeCreateInfo}, uint32(f.width),
		})
	}
}

// shuffles reports whether a module declares that capability. The declarations follow its header.
func shuffles(words []uint32) bool {
	const header, declaration, shuffle = 5, 2<<16 | 17, 65
	for i := header; i+1 < len(words) && words[i] == declaration; i += 2 {
		if words[i+1] == shuffle {
			return true
		}
	}
	return false
}
