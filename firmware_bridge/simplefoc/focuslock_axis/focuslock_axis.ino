// A brushless focus motor for focuslock's "simplefoc" driver. Needs SimpleFOC 2.4.
//
// Set the parts and the constants below for your rig. The motor stays off until it is homed, so
// neither power-up nor a reset from opening the port moves the lens.

#include <SimpleFOC.h>

BLDCMotor motor(7);                       // pole pairs
BLDCDriver3PWM driver(9, 5, 6, 8);        // three phases, and enable
MagneticSensorSPI sensor(AS5147_SPI, 10); // chip select

const float LOWEST_RAD = 0.0f;  // targets outside this range are refused
const float HIGHEST_RAD = 6.0f;
const float SUPPLY_V = 12.0f;
const float MOTOR_V = 3.0f;
const float TOP_RAD_PER_S = 20.0f;

// A switch to ground at angle 0. Use -1 for an absolute encoder that turns less than once.
const int HOME_PIN = 2;
const float HOMING_RAD_PER_S = -1.0f;
const unsigned long HOMING_MS = 30000;

const int LAMP_PIN = 3;    // "L1" and "L0"
const int MIRROR_PIN = 4;  // "C1" and "C0"

Commander commander(Serial);

bool atEnd(const char* text) { return *text == '\n' || *text == '\r'; }

// A target has exactly five decimals, so one that lost a byte on the way is mostly refused.
bool isTarget(const char* text) {
  if (*text == '-') text++;
  int whole = 0, decimals = 0;
  for (; isDigit(*text); text++) whole++;
  if (*text++ != '.') return false;
  for (; isDigit(*text); text++) decimals++;
  return whole > 0 && decimals == 5 && atEnd(text);
}

// Only these reach the library: a garbled question must not change the mode or a limit.
bool isQuestion(const char* text) {
  const char* questions[] = {"MG0", "MG5", "MG6", "LV", "C", "E"};
  for (const char* question : questions) {
    size_t length = strlen(question);
    if (strncmp(text, question, length) == 0 && atEnd(text + length)) return true;
  }
  return false;
}

void onMotor(char* text) {
  if (isQuestion(text)) {
    commander.motor(&motor, text);
  } else if (!isTarget(text)) {
    Serial.println(F("err"));
  } else if (atof(text) < LOWEST_RAD || atof(text) > HIGHEST_RAD) {
    Serial.println(F("limit"));
  } else {
    commander.motor(&motor, text);
  }
}

const __FlashStringHelper* findSwitch() {
  unsigned long began = millis();
  motor.controller = MotionControlType::velocity;
  while (digitalRead(HOME_PIN) == HIGH) {
    if (Serial.available()) return F("home cancelled");
    if (millis() - began > HOMING_MS) return F("home failed: the switch was not reached");
    motor.loopFOC();
    motor.move(HOMING_RAD_PER_S);
  }
  motor.sensor_offset += motor.shaftAngle();
  return nullptr;
}

// The word is long so that noise cannot spell it.
void onHome(char* text) {
  if (strncmp(text, "OME", 3) != 0 || !atEnd(text + 3)) {
    Serial.println(F("err"));
    return;
  }
  Serial.println(F("started"));
  motor.enable();
  const __FlashStringHelper* failure = nullptr;
  if (!motor.initFOC()) {
    failure = F("home failed: the motor and the encoder did not align");
  } else if (HOME_PIN >= 0) {
    failure = findSwitch();
  }
  motor.controller = MotionControlType::angle;
  motor.target = motor.shaftAngle();
  if (failure) motor.disable();
  Serial.println(failure ? failure : F("home done"));
}

void setOutput(int pin, const char* text) {
  digitalWrite(pin, *text == '1' ? HIGH : LOW);
  Serial.println(*text == '1');
}

void onLamp(char* text) { setOutput(LAMP_PIN, text); }
void onMirror(char* text) { setOutput(MIRROR_PIN, text); }

void setup() {
  Serial.begin(115200);
  pinMode(LAMP_PIN, OUTPUT);
  pinMode(MIRROR_PIN, OUTPUT);
  if (HOME_PIN >= 0) pinMode(HOME_PIN, INPUT_PULLUP);

  sensor.init();
  driver.voltage_power_supply = SUPPLY_V;
  driver.init();
  motor.linkSensor(&sensor);
  motor.linkDriver(&driver);
  motor.controller = MotionControlType::angle;
  motor.voltage_limit = MOTOR_V;
  motor.velocity_limit = TOP_RAD_PER_S;
  motor.init();
  motor.disable();

  commander.add('M', onMotor, "focus");
  commander.add('H', onHome, "home");
  commander.add('L', onLamp, "lamp");
  commander.add('C', onMirror, "mirror");
  Serial.println(F("focuslock sketch 1"));
}

void loop() {
  motor.loopFOC();
  motor.move();
  commander.run();
}
