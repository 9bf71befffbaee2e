import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.baidu.paddle.lite.ConfigBase;
import com.baidu.paddle.lite.CxxConfig;
import com.baidu.paddle.lite.MobileConfig;
import com.baidu.paddle.lite.PaddlePredictor;
import com.baidu.paddle.lite.Place;
import com.baidu.paddle.lite.PowerMode;
import com.baidu.paddle.lite.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Run by tools/dev/check_java.sh in the source root, with a folder to write in as the argument. */
public class PaddleLiteTest {
  private static final Path DIGITS = Path.of("models/digits");
  private static final long[] SHAPE = {1, 3, 32, 32};

  private static Path scratch;
  private static float[] picture;
  private static float[] paddlesScores;

  public static void main(String[] arguments) throws IOException {
    scratch = Path.of(arguments[0]);
    picture = readNpy("sample.npy");
    paddlesScores = readNpy("expected.npy");

    eachWayToNameAModelWorks();
    aSavedModelRuns();
    everyTypeGoesInAndComesOut();
    checkBytesPassThrough("t_ui8", new byte[] {0, -1});
    checkBytesPassThrough("t_bool", new byte[] {0, 1});
    mistakesThrowAndSpareThePredictor();
    aTensorOutlivesItsPredictor();
    predictorsRunSideBySideWhileOthersAreCollected();
    System.out.println("The Java API passed its tests.");
  }

  private static void eachWayToNameAModelWorks() throws IOException {
    // JNI's modified UTF-8 would spoil the last character.
    Path file = Files.copy(DIGITS.resolve("digits.nb"), scratch.resolve("模型𠮷.nb"));
    MobileConfig config = new MobileConfig();
    config.setModelDir("replaced by the file");
    config.setModelFromFile(file.toString());
    config.setThreads(2);
    config.setPowerMode(PowerMode.LITE_POWER_LOW);
    checkScores(PaddlePredictor.createPaddlePredictor(config));

    config.setModelFromFile("replaced by the buffer");
    config.setModelFromBuffer(new String(Files.readAllBytes(file), ISO_8859_1));
    checkScores(new PaddlePredictor(config));
    config.setModelFromBuffer(new String(Files.readAllBytes(file), UTF_8));
    checkThrows(() -> new PaddlePredictor(config), IllegalArgumentException.class, "ISO-8859-1");

    CxxConfig full = new CxxConfig();
    full.setModelDir(DIGITS.resolve("digits.pdmodel").toString());
    checkScores(new PaddlePredictor(full));
    // More places than JNI has local references.
    Place[] places = new Place[100];
    Arrays.fill(places, new Place(Place.TargetType.ARM, Place.PrecisionType.INT8));
    full.setValidPlaces(places);
    checkScores(new PaddlePredictor(full));
    places[99] = null;
    checkThrows(() -> new PaddlePredictor(full), IllegalArgumentException.class, "place is null");

    Place gpu =
        new Place(Place.TargetType.OPEN_CL, Place.PrecisionType.FP16, Place.DataLayoutType.NHWC);
    check(gpu.getTargetInt() == 5 && gpu.getPrecisionInt() == 5 && gpu.getDataLayoutInt() == 3);
    check(gpu.isValid() && !new Place().isValid());
  }

  private static void aSavedModelRuns() {
    CxxConfig config = new CxxConfig();
    config.setModelDir(scratch.resolve("saved").toString());
    check(new PaddlePredictor(digits()).saveOptimizedModel(config.getModelDir()));
    checkScores(new PaddlePredictor(config));
  }

  private static void everyTypeGoesInAndComesOut() {
    Tensor input = new PaddlePredictor(digits()).getInput(0);
    check(input.resize(new long[] {2}));
    byte[] bytes = {-128, 127};
    check(input.setData(bytes) && Arrays.equals(input.getByteData(), bytes));
    int[] ints = {Integer.MIN_VALUE, 7};
    check(input.setData(ints) && Arrays.equals(input.getIntData(), ints));
    long[] longs = {Long.MAX_VALUE, -7};
    check(input.setData(longs) && Arrays.equals(input.getLongData(), longs));
    check(input.resize(new long[0]) && input.shape().length == 0);
    check(input.setData(new float[] {0.5f}) && input.getFloatData()[0] == 0.5f);
    check(input.resize(new long[] {0, 3}));
    check(input.setData(new float[0]) && input.getFloatData().length == 0);
  }

  // The model's output is its input, which has an element type that Java lacks.
  private static void checkBytesPassThrough(String element, byte[] expected) throws IOException {
    String type = "'TT':{'#':'0.t_dtensor','D':[{'#':'0." + element + "'},[2]]}";
    String program =
        "{'base_code':{'magic':'pir','version':1},'program':{'regions':[{'blocks':[{'args':[],"
            + "'ops':[{'#':'1.data','A':[{'N':'name','AT':{'#':'0.a_str','D':'x'}}],'I':[],"
            + "'O':[{'%':1,TYPE}]},{'#':'1.fetch','I':[{'%':1}],'O':[{'%':2,TYPE}],"
            + "'A':[{'N':'name','AT':{'#':'0.a_str','D':'y'}},"
            + "{'N':'col','AT':{'#':'0.a_i32','D':0}}]}]}]}]}}";
    Path file = scratch.resolve(element + ".json");
    Files.writeString(file, program.replace("TYPE", type).replace('\'', '"'));
    MobileConfig config = new MobileConfig();
    config.setModelFromFile(file.toString());
    PaddlePredictor predictor = new PaddlePredictor(config);
    check(predictor.getInput(0).setData(new byte[] {0, -1}) && predictor.run());
    check(Arrays.equals(predictor.getOutput(0).getByteData(), expected));
  }

  private static void mistakesThrowAndSpareThePredictor() {
    Class<?> illegal = IllegalArgumentException.class;
    MobileConfig absent = new MobileConfig();
    checkThrows(() -> new PaddlePredictor(absent), illegal, "names no model");
    absent.setModelFromFile("没有𠮷.nb");
    checkThrows(() -> new PaddlePredictor(absent), RuntimeException.class, "没有𠮷.nb");
    checkThrows(() -> new PaddlePredictor(new ConfigBase()), illegal, "");
    MobileConfig failing =
        new MobileConfig() {
          @Override
          public String getModelFromFile() {
            throw new IllegalStateException("the app's own");
          }
        };
    checkThrows(() -> new PaddlePredictor(failing), IllegalStateException.class, "the app's own");

    PaddlePredictor predictor = new PaddlePredictor(digits());
    Tensor input = predictor.getInput(0);
    Tensor output = predictor.getOutput(0);
    checkThrows(() -> predictor.getInput(1), illegal, "no input at index 1");
    checkThrows(() -> predictor.getTensor(null), illegal, "it has:");
    checkThrows(predictor::run, illegal, "has no data");
    checkThrows(output::getFloatData, illegal, "has no data");
    checkThrows(() -> input.resize(null), illegal, "null");
    checkThrows(() -> input.setData((float[]) null), illegal, "null");
    check(input.resize(new long[] {-1, -1}) && !input.setData(new float[1]));
    check(input.resize(SHAPE) && !input.setData(new float[5]));
    check(output.isReadOnly() && !output.resize(SHAPE) && !output.setData(picture));
    check(input.setData(new int[picture.length]));
    checkThrows(predictor::run, illegal, "must be float32");
    checkThrows(input::getLongData, illegal, "holds int32");
    check(input.resize(new long[] {9, 3, 32, 32}));
    checkThrows(input::getIntData, illegal, "for its shape");
    checkScores(predictor);
    check(Arrays.equals(predictor.getTensor("image").getFloatData(), picture));
  }

  private static void aTensorOutlivesItsPredictor() {
    class Clearable extends PaddlePredictor {
      Clearable() {
        super(digits());
      }

      boolean close() {
        return clear();
      }
    }
    Clearable predictor = new Clearable();
    check(predictor.getVersion().startsWith("Oarlock "));
    checkScores(predictor);
    Tensor output = predictor.getOutput(0);
    check(predictor.close() && !predictor.close());
    check(!predictor.run() && predictor.getInput(0) == null && predictor.getVersion().isEmpty());
    checkScores(output.getFloatData());
  }

  private static void predictorsRunSideBySideWhileOthersAreCollected() {
    IntStream.range(0, 16)
        .parallel()
        .forEach(
            round -> {
              checkScores(new PaddlePredictor(digits()));
              System.gc();
            });
  }

  private static MobileConfig digits() {
    MobileConfig config = new MobileConfig();
    config.setModelFromFile(DIGITS.resolve("digits.nb").toString());
    return config;
  }

  private static void checkScores(PaddlePredictor predictor) {
    Tensor input = predictor.getInput(0);
    check(input.resize(SHAPE) && input.setData(picture) && predictor.run());
    check(Arrays.equals(predictor.getOutput(0).shape(), new long[] {1, 10}));
    checkScores(predictor.getOutput(0).getFloatData());
  }

  private static void checkScores(float[] scores) {
    check(scores.length == paddlesScores.length);
    for (int i = 0; i < scores.length; ++i) {
      check(Math.abs(scores[i] - paddlesScores[i]) <= 1e-5 + 1e-4 * paddlesScores[i]);
    }
  }

  private static void checkThrows(Runnable work, Class<?> type, String text) {
    try {
      work.run();
    } catch (RuntimeException error) {
      if (error.getClass() == type && error.getMessage().contains(text)) return;
      throw error;
    }
    throw new AssertionError("nothing was thrown");
  }

  private static void check(boolean holds) {
    if (!holds) throw new AssertionError();
  }

  private static float[] readNpy(String name) throws IOException {
    ByteBuffer file = ByteBuffer.wrap(Files.readAllBytes(DIGITS.resolve(name)));
    int headerSize = 10 + file.order(ByteOrder.LITTLE_ENDIAN).getShort(8);
    FloatBuffer floats = file.position(headerSize).asFloatBuffer();
    float[] values = new float[floats.remaining()];
    floats.get(values);
    return values;
  }
}
