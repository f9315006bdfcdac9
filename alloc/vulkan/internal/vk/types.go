package vk

import "unsafe"

// This file mirrors vulkan_core.h. A test holds each constant and structure
// against the one whose name is the same but for case, underscores and the
// prefix. Fields that nothing here uses are blank.

const (
	apiVersion12 = 1<<22 | 2<<12

	structureTypeApplicationInfo                                   = 0
	structureTypeInstanceCreateInfo                                = 1
	structureTypeDeviceQueueCreateInfo                             = 2
	structureTypeDeviceCreateInfo                                  = 3
	structureTypeSubmitInfo                                        = 4
	structureTypeMemoryAllocateInfo                                = 5
	structureTypeSemaphoreCreateInfo                               = 9
	structureTypeBufferCreateInfo                                  = 12
	structureTypeShaderModuleCreateInfo                            = 16
	structureTypePipelineShaderStageCreateInfo                     = 18
	structureTypeComputePipelineCreateInfo                         = 29
	structureTypePipelineLayoutCreateInfo                          = 30
	structureTypeCommandPoolCreateInfo                             = 39
	structureTypeCommandBufferAllocateInfo                         = 40
	structureTypeCommandBufferBeginInfo                            = 42
	structureTypeMemoryBarrier                                     = 46
	structureTypePhysicalDeviceVulkan12Features                    = 51
	structureTypePhysicalDeviceFeatures2                           = 1000059000
	structureTypePhysicalDeviceProperties2                         = 1000059001
	structureTypePhysicalDeviceMemoryProperties2                   = 1000059006
	structureTypeMemoryAllocateFlagsInfo                           = 1000060000
	structureTypePhysicalDeviceSubgroupProperties                  = 1000094000
	structureTypeDebugUtilsMessengerCreateInfoEXT                  = 1000128004
	structureTypePhysicalDeviceMaintenance3Properties              = 1000168000
	structureTypePhysicalDeviceDriverProperties                    = 1000196000
	structureTypePhysicalDeviceFloatControlsProperties             = 1000197000
	structureTypeSemaphoreTypeCreateInfo                           = 1000207002
	structureTypeTimelineSemaphoreSubmitInfo                       = 1000207003
	structureTypeSemaphoreWaitInfo                                 = 1000207004
	structureTypePhysicalDeviceSubgroupSizeControlProperties       = 1000225000
	structureTypePipelineShaderStageRequiredSubgroupSizeCreateInfo = 1000225001
	structureTypePhysicalDeviceSubgroupSizeControlFeatures         = 1000225002
	structureTypePhysicalDeviceMemoryBudgetPropertiesEXT           = 1000237000
	structureTypeBufferDeviceAddressInfo                           = 1000244001
	structureTypeValidationFeaturesEXT                             = 1000247000

	errorOutOfHostMemory     = -1
	errorOutOfDeviceMemory   = -2
	errorDeviceLost          = -4
	errorLayerNotPresent     = -6
	errorExtensionNotPresent = -7
	errorIncompatibleDriver  = -9
	errorTooManyObjects      = -10

	instanceCreateEnumeratePortabilityBitKHR = 0x1

	physicalDeviceTypeDiscreteGPU   = 2
	physicalDeviceTypeIntegratedGPU = 1
	physicalDeviceTypeCPU           = 4

	driverIDNvidiaProprietary = 4
	driverIDMoltenVK          = 14

	pipelineShaderStageCreateRequireFullSubgroupsBit = 0x2

	queueGraphicsBit = 0x1
	queueComputeBit  = 0x2
	queueTransferBit = 0x4

	sharingModeConcurrent     = 1
	shaderStageComputeBit     = 0x20
	subgroupFeatureShuffleBit = 0x10
	pipelineBindPointCompute  = 1
	semaphoreTypeTimeline     = 1

	memoryPropertyDeviceLocalBit   = 0x1
	memoryPropertyHostVisibleBit   = 0x2
	memoryPropertyHostCoherentBit  = 0x4
	memoryPropertyHostCachedBit    = 0x8
	memoryAllocateDeviceAddressBit = 0x2

	bufferUsageTransferSrcBit         = 0x1
	bufferUsageTransferDstBit         = 0x2
	bufferUsageStorageBufferBit       = 0x20
	bufferUsageShaderDeviceAddressBit = 0x20000

	commandPoolCreateResetCommandBufferBit = 0x2
	commandBufferUsageSimultaneousUseBit   = 0x4
	commandBufferUsageOneTimeSubmitBit     = 0x1

	pipelineStageComputeShaderBit = 0x800
	pipelineStageTransferBit      = 0x1000
	pipelineStageHostBit          = 0x4000
	accessShaderReadBit           = 0x20
	accessShaderWriteBit          = 0x40
	accessTransferReadBit         = 0x800
	accessTransferWriteBit        = 0x1000
	accessHostReadBit             = 0x2000

	validationFeatureEnableSynchronizationValidationEXT = 4
	debugUtilsMessageSeverityWarningBitEXT              = 0x100
	debugUtilsMessageSeverityErrorBitEXT                = 0x1000
	debugUtilsMessageTypeValidationBitEXT               = 0x2
	debugUtilsMessageTypePerformanceBitEXT              = 0x4
)

// A head starts most structures.
type head struct {
	sType uint32
	pNext unsafe.Pointer
}

type applicationInfo struct {
	head
	_          *byte
	_          uint32
	_          *byte
	_          uint32
	apiVersion uint32
}

type instanceCreateInfo struct {
	head
	flags                   uint32
	pApplicationInfo        *applicationInfo
	enabledLayerCount       uint32
	ppEnabledLayerNames     **byte
	enabledExtensionCount   uint32
	ppEnabledExtensionNames **byte
}

type extensionProperties struct {
	extensionName [256]byte
	_             uint32
}

type validationFeaturesEXT struct {
	head
	enabledValidationFeatureCount uint32
	pEnabledValidationFeatures    *uint32
	_                             uint32
	_                             *uint32
}

type debugUtilsMessengerCreateInfoEXT struct {
	head
	_               uint32
	messageSeverity uint32
	messageType     uint32
	pfnUserCallback uintptr
	_               uintptr
}

type debugUtilsMessengerCallbackDataEXT struct {
	_        head
	_        [3]uint64
	pMessage *byte
	_        [6]uint64
}

type physicalDeviceLimits struct {
	_                              [4]uint64
	maxPushConstantsSize           uint32
	_                              [45]uint32
	maxComputeSharedMemorySize     uint32
	maxComputeWorkGroupCount       [3]uint32
	maxComputeWorkGroupInvocations uint32
	maxComputeWorkGroupSize        [3]uint32
	_                              [32]uint64
}

type physicalDeviceProperties struct {
	apiVersion uint32
	_          uint32
	vendorID   uint32
	_          uint32
	deviceType uint32
	deviceName [256]byte
	_          [16]byte
	limits     physicalDeviceLimits
	_          [5]uint32
}

type physicalDeviceProperties2 struct {
	head
	properties physicalDeviceProperties
}

type physicalDeviceSubgroupProperties struct {
	head
	subgroupSize        uint32
	supportedStages     uint32
	supportedOperations uint32
	_                   uint32
}

type physicalDeviceSubgroupSizeControlProperties struct {
	head
	minSubgroupSize              uint32
	_                            uint32
	maxComputeWorkgroupSubgroups uint32
	requiredSubgroupSizeStages   uint32
}

type physicalDeviceSubgroupSizeControlFeatures struct {
	head
	subgroupSizeControl  uint32
	computeFullSubgroups uint32
}

type physicalDeviceDriverProperties struct {
	head
	driverID uint32
	_        [2][256]byte
	_        [4]byte
}

type physicalDeviceMaintenance3Properties struct {
	head
	_                       uint32
	maxMemoryAllocationSize uint64
}

type physicalDeviceFloatControlsProperties struct {
	head
	_                                     [3]uint32
	shaderSignedZeroInfNanPreserveFloat32 uint32
	shaderSignedZeroInfNanPreserveFloat64 uint32
	_                                     [12]uint32
}

type physicalDeviceFeatures struct {
	_             [39]uint32
	shaderFloat64 uint32
	shaderInt64   uint32
	_             [14]uint32
}

type physicalDeviceFeatures2 struct {
	head
	features physicalDeviceFeatures
}

type physicalDeviceVulkan12Features struct {
	head
	_                       [2]uint32
	storageBuffer8BitAccess uint32
	_                       [34]uint32
	timelineSemaphore       uint32
	bufferDeviceAddress     uint32
	_                       [8]uint32
}

type memoryType struct {
	propertyFlags uint32
	heapIndex     uint32
}

type memoryHeap struct {
	size uint64
	_    uint32
}

type physicalDeviceMemoryProperties struct {
	memoryTypeCount uint32
	memoryTypes     [32]memoryType
	_               uint32
	memoryHeaps     [16]memoryHeap
}

type physicalDeviceMemoryProperties2 struct {
	head
	_ physicalDeviceMemoryProperties
}

type physicalDeviceMemoryBudgetPropertiesEXT struct {
	head
	heapBudget [16]uint64
	heapUsage  [16]uint64
}

type queueFamilyProperties struct {
	queueFlags uint32
	_          [5]uint32
}

type deviceQueueCreateInfo struct {
	head
	_                uint32
	queueFamilyIndex uint32
	queueCount       uint32
	pQueuePriorities *float32
}

type deviceCreateInfo struct {
	head
	_                       uint32
	queueCreateInfoCount    uint32
	pQueueCreateInfos       *deviceQueueCreateInfo
	_                       [2]uint64
	enabledExtensionCount   uint32
	ppEnabledExtensionNames **byte
	pEnabledFeatures        *physicalDeviceFeatures
}

type bufferCreateInfo struct {
	head
	_                     uint32
	size                  uint64
	usage                 uint32
	sharingMode           uint32
	queueFamilyIndexCount uint32
	pQueueFamilyIndices   *uint32
}

type memoryRequirements struct {
	size           uint64
	_              uint64
	memoryTypeBits uint32
}

type memoryAllocateFlagsInfo struct {
	head
	flags uint32
	_     uint32
}

type memoryAllocateInfo struct {
	head
	allocationSize  uint64
	memoryTypeIndex uint32
}

type bufferDeviceAddressInfo struct {
	head
	buffer uintptr
}

type shaderModuleCreateInfo struct {
	head
	_        uint32
	codeSize int
	pCode    *uint32
}

type pushConstantRange struct {
	stageFlags uint32
	_          uint32
	size       uint32
}

type pipelineLayoutCreateInfo struct {
	head
	_                      [2]uint64
	pushConstantRangeCount uint32
	pPushConstantRanges    *pushConstantRange
}

type pipelineShaderStageRequiredSubgroupSizeCreateInfo struct {
	head
	requiredSubgroupSize uint32
}

type pipelineShaderStageCreateInfo struct {
	head
	flags  uint32
	stage  uint32
	module uintptr
	pName  *byte
	_      uintptr
}

type computePipelineCreateInfo struct {
	head
	_      uint32
	stage  pipelineShaderStageCreateInfo
	layout uintptr
	_      [2]uint64
}

type commandPoolCreateInfo struct {
	head
	flags            uint32
	queueFamilyIndex uint32
}

type commandBufferAllocateInfo struct {
	head
	commandPool        uintptr
	_                  uint32
	commandBufferCount uint32
}

type commandBufferBeginInfo struct {
	head
	flags uint32
	_     uintptr
}

type memoryBarrier struct {
	head
	srcAccessMask uint32
	dstAccessMask uint32
}

type bufferCopy struct {
	srcOffset int
	dstOffset int
	size      int
}

type semaphoreTypeCreateInfo struct {
	head
	semaphoreType uint32
	_             uint64
}

type semaphoreCreateInfo struct {
	head
	_ uint32
}

type timelineSemaphoreSubmitInfo struct {
	head
	waitSemaphoreValueCount   uint32
	pWaitSemaphoreValues      *uint64
	signalSemaphoreValueCount uint32
	pSignalSemaphoreValues    *uint64
}

type submitInfo struct {
	head
	waitSemaphoreCount   uint32
	pWaitSemaphores      *uintptr
	pWaitDstStageMask    *uint32
	commandBufferCount   uint32
	pCommandBuffers      *uintptr
	signalSemaphoreCount uint32
	pSignalSemaphores    *uintptr
}

type semaphoreWaitInfo struct {
	head
	_              uint32
	semaphoreCount uint32
	pSemaphores    *uintptr
	pValues        *uint64
}

// These are of the extension hostMemory.
const (
	structureTypeExternalMemoryBufferCreateInfo                = 1000072000
	structureTypeImportMemoryHostPointerInfoEXT                = 1000178000
	structureTypeMemoryHostPointerPropertiesEXT                = 1000178001
	structureTypePhysicalDeviceExternalMemoryHostPropertiesEXT = 1000178002

	externalMemoryHandleTypeHostAllocationBitEXT = 0x80
)

type externalMemoryBufferCreateInfo struct {
	head
	handleTypes uint32
}

type importMemoryHostPointerInfoEXT struct {
	head
	handleType   uint32
	pHostPointer unsafe.Pointer
}

type memoryHostPointerPropertiesEXT struct {
	head
	memoryTypeBits uint32
}

type physicalDeviceExternalMemoryHostPropertiesEXT struct {
	head
	minImportedHostPointerAlignment uint64
}
