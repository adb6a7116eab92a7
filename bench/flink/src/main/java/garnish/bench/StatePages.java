package garnish.bench;

import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;

/** A ledger's pages in Flink's keyed state. */
record StatePages(MapState<Long, long[]> state) implements Ledger.Pages {
    static final TypeInformation<long[]> LONGS = PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO;

    static StatePages open(RuntimeContext context) {
        return new StatePages(context.getMapState(new MapStateDescriptor<>("pages", Types.LONG, LONGS)));
    }

    @Override
    public long[] get(long number) throws Exception {
        return state.get(number);
    }

    @Override
    public void put(long number, long[] page) throws Exception {
        state.put(number, page);
    }

    @Override
    public void remove(long number) throws Exception {
        state.remove(number);
    }
}
