package spirv

// The numbers that the SPIR-V specification gives to what this package emits.

const (
	magic     = 0x07230203
	version15 = 0x00010500
)

// Opcodes.
const (
	opExtInstImport             = 11
	opExtInst                   = 12
	opMemoryModel               = 14
	opEntryPoint                = 15
	opExecutionMode             = 16
	opCapability                = 17
	opTypeVoid                  = 19
	opTypeBool                  = 20
	opTypeInt                   = 21
	opTypeFloat                 = 22
	opTypeVector                = 23
	opTypeArray                 = 28
	opTypeStruct                = 30
	opTypePointer               = 32
	opTypeFunction              = 33
	opConstantTrue              = 41
	opConstantFalse             = 42
	opConstant                  = 43
	opFunction                  = 54
	opFunctionEnd               = 56
	opVariable                  = 59
	opLoad                      = 61
	opStore                     = 62
	opAccessChain               = 65
	opDecorate                  = 71
	opMemberDecorate            = 72
	opCompositeExtract          = 81
	opCopyObject                = 83
	opConvertFToU               = 109
	opConvertFToS               = 110
	opConvertSToF               = 111
	opConvertUToF               = 112
	opUConvert                  = 113
	opSConvert                  = 114
	opFConvert                  = 115
	opConvertUToPtr             = 120
	opBitcast                   = 124
	opIAdd                      = 128
	opFAdd                      = 129
	opFNegate                   = 127
	opISub                      = 130
	opFSub                      = 131
	opIMul                      = 132
	opFMul                      = 133
	opUDiv                      = 134
	opSDiv                      = 135
	opFDiv                      = 136
	opLogicalNotEqual           = 165
	opLogicalOr                 = 166
	opLogicalAnd                = 167
	opSelect                    = 169
	opIEqual                    = 170
	opULessThan                 = 176
	opSLessThan                 = 177
	opULessThanEqual            = 178
	opSLessThanEqual            = 179
	opFOrdEqual                 = 180
	opFOrdLessThan              = 184
	opFOrdLessThanEqual         = 188
	opShiftRightLogical         = 194
	opShiftRightArithmetic      = 195
	opShiftLeftLogical          = 196
	opBitwiseOr                 = 197
	opBitwiseXor                = 198
	opBitwiseAnd                = 199
	opBitCount                  = 205
	opControlBarrier            = 224
	opAtomicIAdd                = 234
	opAtomicUMin                = 237
	opAtomicUMax                = 239
	opAtomicOr                  = 241
	opLoopMerge                 = 246
	opSelectionMerge            = 247
	opLabel                     = 248
	opBranch                    = 249
	opBranchConditional         = 250
	opReturn                    = 253
	opGroupNonUniformShuffleXor = 346
)

// Operands.
const (
	capabilityShader                   = 1
	capabilityFloat64                  = 10
	capabilityInt64                    = 11
	capabilityGroupNonUniformShuffle   = 65
	capabilityStorageBuffer8BitAccess  = 4448
	capabilitySignedZeroInfNanPreserve = 4466
	capabilityPhysicalStorageBuffer    = 5347

	addressingPhysicalStorageBuffer64 = 5348
	memoryModelGLSL450                = 1
	modelGLCompute                    = 5
	modeLocalSize                     = 17
	modeSignedZeroInfNanPreserve      = 4461

	classInput                 = 1
	classWorkgroup             = 4
	classFunction              = 7
	classPushConstant          = 9
	classPhysicalStorageBuffer = 5349

	decorationBlock         = 2
	decorationBuiltIn       = 11
	decorationCoherent      = 23
	decorationOffset        = 35
	decorationNoContraction = 42

	builtInWorkgroupID               = 26
	builtInLocalInvocationID         = 27
	builtInNumSubgroups              = 38
	builtInSubgroupID                = 40
	builtInSubgroupLocalInvocationID = 41

	scopeDevice              = 1
	scopeWorkgroup           = 2
	scopeSubgroup            = 3
	semanticsRelaxed         = 0
	semanticsAcquireRelease  = 0x8
	semanticsUniformMemory   = 0x40
	semanticsWorkgroupMemory = 0x100
	accessAligned            = 2

	glslFAbs  = 4
	glslFloor = 8
	glslSqrt  = 31
	glslFma   = 50

	glslUnpackHalf2x16 = 62
)
