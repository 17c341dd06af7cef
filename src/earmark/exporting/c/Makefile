# make host                         the example for this computer
# make cortex_m4.elf                the Cortex-M4F image and its linker map
# make qemu CLIPS="a.raw b.raw"     run that image in QEMU

LIBRARY = ../earmark.c ../earmark_frontend.c
HEADERS = $(wildcard ../earmark*.h)
FLAGS = -std=c99 -O2 -Wall -Wextra -I..
M4_FLAGS = -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -ffunction-sections -fdata-sections

all: host cortex_m4.elf

host: host.c $(LIBRARY) $(HEADERS)
	$(CC) $(FLAGS) $(CFLAGS) host.c $(LIBRARY) -o $@

cortex_m4.elf: cortex_m4.c cortex_m4.ld $(LIBRARY) $(HEADERS)
	arm-none-eabi-gcc $(FLAGS) $(M4_FLAGS) -nostartfiles --specs=nano.specs -T cortex_m4.ld \
		-Wl,--gc-sections,-Map=cortex_m4.map cortex_m4.c $(LIBRARY) -o $@

qemu: cortex_m4.elf
	qemu-system-arm -machine mps2-an386 -display none -serial none -monitor none -nic none -icount shift=0 \
		-chardev stdio,id=console -semihosting-config enable=on,chardev=console -kernel $< -append "$(CLIPS)"

.PHONY: all qemu
